#!/bin/sh
# `go test` and `go run` start their binary through this. It runs a test binary verbosely, keeps the log, and
# prints what the binary would have printed.
scratch=${0%/*}

# Go would have started a binary for another system through this program.
if command -v "go_${GOOS-}_${GOARCH-}_exec" >/dev/null; then
    exec "go_${GOOS-}_${GOARCH-}_exec" "$@"
fi
case $1 in *.test) ;; *) exec "$@" ;; esac
case " $* " in *" -test.bench="* | *" -test.fuzz="* | *" -test.list="*) exec "$@" ;; esac
# Tests that run `go test` themselves are not reported.
if [ -n "${DDC_IN_GO_TEST-}" ] || ! command -v awk >/dev/null || ! log=$(mktemp "$scratch/go-log.XXXXXX" 2>/dev/null); then
    exec "$@"
fi
export DDC_IN_GO_TEST=1

binary=$1
shift
case " $* " in *" -test.v=true "* | *" -test.v=test2json "* | *" -test.v "*) verbose=1 ;; *) verbose=0 ;; esac
if [ -f "$scratch/go-filter" ] && read -r filter <"$scratch/go-filter"; then
    set -- "-test.run=$filter" "$@"
fi
printf '%s\n' "$PWD" >"$log"
"$binary" -test.v=true "$@" >>"$log" 2>&1
status=$?

# Without -v, a test's messages follow its result, and only if it failed.
awk -v verbose="$verbose" '
    NR == 1 { next }
    verbose { print; next }
    /^=== (RUN|CONT|NAME|PAUSE) / { test = $3; next }
    /^ *--- (PASS|SKIP|FAIL): / {
        if ($2 == "FAIL:") {
            print
            indent = substr($0, 1, index($0, "-") - 1)
            for (line = 1; line <= count[$3]; line++) print indent messages[$3, line]
        }
        count[$3] = 0
        test = ""
        next
    }
    test != "" && (/^    [^ ]+\.go:[0-9]+: / || (/^        / && count[test])) { messages[test, ++count[test]] = $0; next }
    { print }
' "$log"
[ "$status" -eq 0 ] || printf '\nexit status %s\n' "$status" >>"$log"
exit "$status"
