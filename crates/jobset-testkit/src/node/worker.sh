#!/bin/sh
# The worker of every supervised pod on a simulated node. Its arguments are the last step, and each attempt's fault.
last=$1
shift
fault=$(echo "$* " | cut -d' ' -f$((JOBSET_ATTEMPT + 1)))
first=$((JOBSET_ATTEMPT * 10 + 1))
cd "$JOBSET_AGENT_HOME" || exit
# As a trainer does, it saves and exits with 0 when it is told to stop.
trap 'echo saved; exit 0' TERM

# A shell runs its trap only between commands, or while it waits like this.
hang() {
    "$@" &
    wait $!
}

hang_in_python() {
    cat >train.py <<'EOF'
import os, time
def load_batch(): time.sleep(120)
def all_reduce(): time.sleep(120)
load_batch() if os.environ["JOBSET_RANK"] == "2" else all_reduce()
EOF
    if command -v python3 >/dev/null; then hang python3 train.py; else hang sleep 120; fi
}

for step in $(seq "$first" "$last"); do
    case "$((step - first)) $fault $JOBSET_RANK" in
    "15 hang "*) hang sleep 120 ;;
    "15 rank-hangs "*) hang_in_python ;;
    "15 node-stops 0") touch node-stops ;;
    "15 crash 1")
        printf 'Traceback (most recent call last):\n  File "train.py", line 42, in step\nValueError: corrupt sample\n' >&2
        exit 1
        ;;
    esac
    echo "step $step/$last loss 0.$((9000 / (step + 9)))"
    sleep 0.1
done
