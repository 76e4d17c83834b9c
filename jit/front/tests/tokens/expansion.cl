// options: -DFROM_OPTIONS(a)=a+1 -DGONE -UGONE
#define STR(...) #__VA_ARGS__
#define XSTR(...) STR(__VA_ARGS__)
#define CAT(a, b) a##b
#define CAT3(a, b, c) [a##b##c]
#define NOTHING
#define ID(a) a
#define self self + ID(self)
#define ping(a) pong(a) ping
#define pong(a) ping(a)
#define late(a) a * later
#define later(a) late(a)
#define OPEN ID(open
self ping(1)(2) late(2)(9) ID(ID)(3) OPEN close) ID NOTHING (4) ID
(5)
CAT3(,,) CAT3(a,,c) CAT3(,b,) CAT3(1,e,+) CAT(<,<=) CAT(I,D)(6) CAT(a b, c d) CAT(NOTHING, x)
STR(  a   +b /* c */ "q\n" '"'
   next) XSTR(a NOTHING b ID( c )ID(d) NOTHING) XSTR(CAT3(, x,)) STR() XSTR(-ID()-)
#define LOG(f, ...) log(f, ##__VA_ARGS__)
#define NAMED(rest...) g(rest)
#define OPT(a, ...) h(a __VA_OPT__(, __VA_ARGS__))
LOG(1) LOG(1,) LOG(1, ID(2), (3, 4)) NAMED() NAMED(1, 2) OPT(1) OPT(1, 2)
FROM_OPTIONS(2) GONE __COUNTER__ __COUNTER__ __LINE__ ID(
__LINE__
)
#define UNROLL(n) _Pragma(STR(unroll n))
before ID(UNROLL(4) loop) after
%:define DIGRAPHS(a) <: %:a :> <% a %:%: a %>
DIGRAPHS(x) spl\
iced 1.e+5x .5 a...b x+++++y ??(
#pragma push_macro("ID")
#undef ID
ID(1)
#pragma pop_macro("ID")
ID(1
#if 1
 2
#endif
)
#line 500 "other.cl"
__LINE__ __FILE__
