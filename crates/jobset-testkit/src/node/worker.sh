#!/bin/sh
# The worker of every supervised pod on a simulated node. Its arguments are the last step, and each attempt's fault.
last=$1
shift
fault=$(echo "$* " | cut -d' ' -f$((JOBSET_ATTEMPT + 1)))
first=$((JOBSET_ATTEMPT * 10 + 1))
# As a trainer does, it saves and exits with 0 when it is told to stop.
trap 'echo saved; exit 0' TERM
for step in $(seq "$first" "$last"); do
    if [ "$step" = $((first + 15)) ] && [ "$fault" = hang ]; then
        # A shell runs its trap only between commands, or while it waits like this.
        sleep 120 &
        wait $!
    elif [ "$step" = $((first + 15)) ] && [ "$fault" = crash ] && [ "$JOBSET_RANK" = 1 ]; then
        printf 'Traceback (most recent call last):\n  File "train.py", line 42, in step\nValueError: corrupt sample\n' >&2
        exit 1
    fi
    echo "step $step/$last loss 0.$((9000 / (step + 9)))"
    sleep 0.1
done
