use std::time::Duration;

use super::*;

/// Each piece of output comes a second after the one before.
fn read(patterns: &Patterns, pieces: &[&[u8]]) -> (Shown, Duration) {
    let (mut reader, mut shown, mut now) = (LineReader::default(), Shown::default(), Duration::ZERO);
    for piece in pieces {
        now += Duration::from_secs(1);
        reader.take(piece, patterns).into_iter().for_each(|finding| shown.note(finding, now));
    }
    reader.end(patterns).into_iter().for_each(|finding| shown.note(finding, now));
    (shown, now)
}

/// The result, which must be the same however the output is cut.
fn in_words(patterns: &Patterns, output: &str) -> String {
    let all = [1, 7, 50, output.len()].map(|size| {
        let (shown, now) = read(patterns, &output.as_bytes().chunks(size).collect::<Vec<_>>());
        let progress = shown.progress(now, Figure::text).unwrap_or_default();
        let counts = [("epoch", progress.epoch), ("step", progress.step), ("of", progress.total)];
        let counts = counts.into_iter().chain([("saved", shown.save(now).and_then(|save| save.step))]);
        let mut words: Vec<String> = counts.filter_map(|(name, count)| Some(format!("{name} {}", count?))).collect();
        words.extend(progress.metrics.iter().map(|(name, value)| format!("{name}={value}")));
        words.extend(progress.has_fallen.then(|| "fallen".to_owned()));
        words.join(" ")
    });
    assert!(all.iter().all(|each| *each == all[0]), "{output:?}: {all:?}");
    all[0].clone()
}

fn pattern(progress: &str) -> Patterns {
    Patterns { progress: go_regex::compile(progress).ok(), checkpoint: None }
}

#[test]
fn the_common_trainers_need_no_pattern() {
    let table = [
        (
            " [2026-05-06 07:08:09] iteration       30/    900 | consumed samples: 240 | learning rate: 1.0E-04 | lm loss: 3.5E+00 | loss scale: 1.0 | grad norm: 0.7 |\n  successfully saved checkpoint from iteration      30 to /c\n",
            "step 30 of 900 saved 30 grad_norm=0.7 learning_rate=1.0E-04 loss=3.5E+00",
        ),
        ("saving checkpoint at iteration      30 to /c\n validation loss at iteration 30 | lm loss value: 3.1 |\n", ""),
        (
            "Training epoch 0, iteration 7/99 | lr: 0.001 | global_step: 7 | reduced_train_loss: 6.2 |\n",
            "step 7 of 99 loss=6.2 lr=0.001",
        ),
        (
            "Trainer is initialized with local batch size 8, total steps 500 (warmup 2)\n[titan] - INFO - \x1b[31mstep:  4  \x1b[32mloss:  8.1  \x1b[33mgrad_norm:  1.5  memory: 3GiB\nFinished saving the checkpoint in 2.0 seconds.\n- INFO - validate step:  9  loss:  7.0\n",
            "step 4 of 500 saved 4 grad_norm=1.5 loss=8.1",
        ),
        (
            "completed step: 12, seconds: 1.1, total_weights: 64, loss: 9.3\nFinished saving checkpoint (finalized tmp dir) to `gs://b/checkpoints/10`.\n",
            "step 12 saved 10 loss=9.3",
        ),
        (
            "[Rank 0] step=20, skipped=0, lr=[0.003], mom=[0.9]\n[Torch] Checkpoint global_step20 is about to be saved!\n[Torch] Checkpoint global_step18 is ready now!\n",
            "step 20 saved 18 lr=0.003",
        ),
        (
            "\rEpoch 0: 100%|██| 30/30 [00:03<00:00, 9it/s, v_num=0, train_loss=0.3]\rEpoch 0:   0%|  | 0/30 [00:00<?, ?it/s]\rEpoch 1:   7%|▎ | 2/30 [00:00<00:03, 9it/s, v_num=0, val_loss=0.4, train_loss=0.2]\n\rValidation DataLoader 0:  50%|█ | 1/2 [00:00<00:00, 9it/s]\x1b[A\n",
            "epoch 1 step 2 of 30 loss=0.2 val_loss=0.4",
        ),
        ("Epoch 3: |   | 12/? [00:01<00:00, 9it/s, loss=0.5]\r", "epoch 3 step 12 loss=0.5"),
        (
            "Epoch 1/4  ━━━━━ 3/8 0:00:01 • 0:00:02 9.06it/s v_num: 1.0 train_loss: 0.017\n",
            "epoch 1 step 3 of 8 loss=0.017",
        ),
        (
            "Epoch 2/5\n\r\x1b[1m2/3\x1b[0m \x1b[32m━━\x1b[0m \x1b[1m0s\x1b[0m 107ms/step - accuracy: 0.5 - loss: 0.83\x08\x08\x08\x08\r\nEpoch 2: finished saving model to k.keras\n1/1 ━━ 0s 20ms/step\n",
            "epoch 2 step 2 of 3 saved 2 accuracy=0.5 loss=0.83",
        ),
        ("Epoch 1/2\n 12/100 [==>....] - ETA: 1s - loss: 0.3\r", "epoch 1 step 12 of 100 loss=0.3"),
        (
            "\r100%|██| 7/7 [00:00<00:00, 9it/s]\n\r 50%|█ | 2/4 [00:00<00:00,  6.3it/s]\r{'loss': '0.7', 'grad_norm': 'nan', 'epoch': '0.5'}\n\r 75%|█ | 3/4 [00:01<00:00, 1.2s/it]\n\r 25%|█ | 1/4 [00:00<00:00, 13it/s]\x1b[A\r 67%|█ | 2/3 [00:00<00:00, 13it/s]\n{'eval_loss': '0.1'}\nSaving model checkpoint to o/checkpoint-3\n",
            "step 3 of 4 grad_norm=nan loss=0.7",
        ),
        ("Loading checkpoint shards:  50%|█ | 1/2 [00:03<00:03, 3.1s/it]\r 40%|█ | 40/100 [00:01<00:01, 35MB/s]\r", ""),
    ];
    for (output, expected) in table {
        assert_eq!(in_words(&Patterns::default(), output), expected);
    }
}

#[test]
fn a_pattern_takes_their_place() {
    let long = format!("{}step 9/9 loss 0\n", "x".repeat(3 * MAX_LINE));
    let flood = (1..99).map(|step| format!("step {step}/99 loss 1\n")).collect::<Vec<_>>().concat();
    let table = [
        ("step 1/9 loss 2.5\nnoise\nstep 2/9 loss nan\ncompleted step: 5, loss: 1\n", "step 2 of 9 loss=nan"),
        ("\rstep 1,000/2.5k loss 3\rstep 1_001/2.5k loss 2\r\n", "step 1001 of 2500 loss=2"),
        ("\x1b[31mstep 7\x1b[0m/9 loss \x1b[32m0.25\x1b[39m", "step 7 of 9 loss=0.25"),
        ("step 8/9 loss 1\nstep 1/9 loss 1\n", "step 1 of 9 loss=1 fallen"),
        ("epoch 0 step 8/9 loss 1\nepoch 1 step 1/9 loss 1\n", "epoch 1 step 1 of 9 epoch=1 loss=1"),
        ("epoch 0.9 step 8/20 loss 1\nepoch 1.0 step 9/20 loss 1\n", "step 9 of 20 epoch=1.0 loss=1"),
        (&flood, "step 98 of 99 loss=1"),
        (&long, ""),
    ];
    let patterns = pattern(r"(epoch (?P<epoch>\S+) )?step (?P<step>\S+)/(?P<total>\S+) loss (?P<loss>\S+)");
    for (output, expected) in table {
        assert_eq!(in_words(&patterns, output), expected);
    }
    let saves =
        Patterns { checkpoint: go_regex::compile(r"saved ?(?P<step>\d+)?").ok(), ..pattern(r"step (?P<step>\d+)") };
    assert_eq!(in_words(&saves, "step 4\nsaved\nstep 5\n"), "step 5 saved 4");
    assert_eq!(in_words(&saves, "step 4\nsaved 3\nFinished saving the checkpoint in 1 s\n"), "step 4 saved 3");
}

#[test]
fn a_line_that_repeats_the_last_is_no_progress_and_a_number_ends_a_nan() {
    let patterns = pattern(r"step (?P<step>\d+) loss (?P<loss>\S+)");
    let table = [
        (["1 loss 2", "1 loss 2", "1 loss 2"], 2000, None),
        (["1 loss 2", "1 loss 2", "1 loss 3"], 0, None),
        (["1 loss 2", "2 loss NaN", "3 loss -inf,"], 0, Some(1000)),
        (["1 loss nan", "2 loss 1", "3 loss nan"], 0, Some(0)),
        (["1 loss nan", "2 loss nan", "3 loss 1"], 0, None),
    ];
    for (lines, quiet, bad_since) in table {
        let lines = lines.map(|line| format!("step {line}\n"));
        let (shown, now) = read(&patterns, &lines.each_ref().map(String::as_bytes));
        let progress = shown.progress(now, Figure::text).unwrap();
        assert_eq!((progress.at, progress.not_a_number.map(|it| it.since)), (quiet, bad_since), "{lines:?}");
    }
}
