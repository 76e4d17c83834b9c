def test_overrun(square):
    square(101)


def test_clean(square):
    square(100)
