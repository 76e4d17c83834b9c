name: wavegrind
description: Runs OpenCL tests on an emulated AMD GPU, and reports their bugs at the source line

inputs:
  run:
    description: The shell commands to check. Without any, wavegrind is only installed
    default: ""
  options:
    description: Options for `wavegrind run`, as a shell would take them, such as `--device gfx1100`
    default: ""
  package:
    description: What pip installs. By default, the wheel of the release whose tag this action is used at
    default: ""
  working-directory:
    description: Where the commands run
    default: .

outputs:
  report:
    description: The path of the JSON report
    value: ${{ steps.run.outputs.report }}
  sarif:
    description: The path of the SARIF file
    value: ${{ steps.run.outputs.sarif }}

runs:
  using: composite
  steps:
    - name: Install wavegrind
      shell: bash
      env:
        PACKAGE: ${{ inputs.package }}
        REPOSITORY: ${{ github.action_repository }}
        TAG: ${{ github.action_ref }}
      run: |
        machine=$(uname -m)
        wheel=wavegrind-${TAG#v}-py3-none-manylinux2014_$machine.manylinux_2_17_$machine.whl
        if [ -z "$PACKAGE" ] && [[ $TAG != v*.*.* ]]; then
            echo "::error::use the action at a release's tag, or give it a package"
            exit 1
        fi
        python3 -m venv "$RUNNER_TEMP/wavegrind"
        "$RUNNER_TEMP/wavegrind/bin/pip" install --quiet --disable-pip-version-check \
            "${PACKAGE:-$GITHUB_SERVER_URL/$REPOSITORY/releases/download/$TAG/$wheel}"
        # That environment's Python must not stand in front of the job's own.
        mkdir -p "$RUNNER_TEMP/wavegrind-tool/bin"
        ln -sf "$RUNNER_TEMP/wavegrind/bin/wavegrind" "$RUNNER_TEMP/wavegrind-tool/bin"
        ln -sfn "$RUNNER_TEMP/wavegrind/share" "$RUNNER_TEMP/wavegrind-tool/share"
        echo "$RUNNER_TEMP/wavegrind-tool/bin" >>"$GITHUB_PATH"

    - name: Run under wavegrind
      id: run
      if: inputs.run != ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        COMMANDS: ${{ inputs.run }}
        OPTIONS: ${{ inputs.options }}
      run: |
        out=$(mktemp -d "$RUNNER_TEMP/wavegrind-XXXXXX")
        printf 'report=%s\nsarif=%s\n' "$out/report.json" "$out/report.sarif" >>"$GITHUB_OUTPUT"
        eval "options=($OPTIONS)"
        status=0
        wavegrind run --report "$out/report.json" --sarif "$out/report.sarif" --markdown "$out/summary.md" \
            "${options[@]}" -- bash -eo pipefail -c "$COMMANDS" || status=$?
        [ ! -f "$out/summary.md" ] || cat "$out/summary.md" >>"$GITHUB_STEP_SUMMARY"
        # GitHub wants paths from the repository's root, and would show suppressed results as open.
        [ ! -f "$out/report.sarif" ] || python3 - "$out/report.sarif" <<'SCRIPT'
        import json, os, pathlib, sys, urllib.parse
        path = pathlib.Path(sys.argv[1])
        log = json.loads(path.read_text())
        run = log["runs"][0]
        run["results"] = [result for result in run["results"] if not result["suppressions"]]
        for result in run["results"]:
            for location in result["locations"] + result["relatedLocations"]:
                artifact = location["physicalLocation"]["artifactLocation"]
                file = urllib.parse.unquote(urllib.parse.urlparse(artifact["uri"]).path)
                from_root = os.path.relpath(file, os.path.realpath(os.environ["GITHUB_WORKSPACE"]))
                if os.path.exists(file) and not from_root.startswith("../"):
                    artifact["uri"] = urllib.parse.quote(from_root)
        path.write_text(json.dumps(log))
        SCRIPT
        exit $status
