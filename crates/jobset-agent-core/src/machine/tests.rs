use super::*;

const GRACE: Duration = Duration::from_secs(30);

fn event(word: &str) -> Event {
    let (name, number) = word.split_once(':').map_or((word, 0), |(name, number)| (name, number.parse().unwrap()));
    let order = |command| Order { round: Round { attempt: number, of_job: 0 }, command, ..Order::default() };
    match name {
        "hold" => Event::Ordered(order(Command::Hold)),
        "first" => Event::Ordered(Order { is_first_round: true, ..order(Command::Hold) }),
        "stalled" => Event::Ordered(Order { dump_stacks: true, ..order(Command::Hold) }),
        "deleted" => Event::Ordered(Order { deletion_grace_s: Some(30), ..order(Command::Hold) }),
        "run" => Event::Ordered(order(Command::Run(Launch::default()))),
        "finish" => Event::Ordered(order(Command::Finish)),
        "exit" => Event::Exited(Exit { code: Some(number), ..Exit::default() }),
        "halt" => Event::Ordered(Order { must_stop: true, ..order(Command::Hold) }),
        "orphaned" => Event::Ordered(Order { deletion_grace_s: Some(30), must_stop: true, ..order(Command::Hold) }),
        "overdue" => Event::Ordered(Order { deletion_grace_s: Some(30), is_given_up: true, ..order(Command::Hold) }),
        "answer" => Event::Answered,
        "refused" => Event::Refused,
        "dropped" => Event::GivenUp,
        "gone" => Event::AllGone,
        "term" => Event::Terminated,
        "alone" => Event::Disconnected,
        _ => Event::TimeIsUp,
    }
}

/// Each event comes a moment after the last, except that `late` comes at the deadline and `answer:N` after N seconds.
fn play(mut machine: Machine, events: &str) -> String {
    let mut now = Duration::ZERO;
    let effect = |word| {
        let step = Duration::from_millis(match word {
            "pause" => 5000,
            _ if word.starts_with("answer:") => word["answer:".len()..].parse::<u64>().unwrap() * 1000,
            _ => 1,
        });
        now = machine.deadline().filter(|_| word == "late").unwrap_or(now + step);
        match machine.on(event(word), now) {
            Some(Effect::Start(round, _)) => format!("start:{}", round.attempt),
            Some(Effect::Stop { dump_stacks }) => if dump_stacks { "dump" } else { "stop" }.to_owned(),
            Some(Effect::Pause) => "pause".to_owned(),
            Some(Effect::Resume) => "resume".to_owned(),
            Some(Effect::Kill) => "kill".to_owned(),
            Some(Effect::Exit(code)) => format!("exit:{code}"),
            None => "-".to_owned(),
        }
    };
    events.split(' ').map(effect).collect::<Vec<_>>().join(" ")
}

fn check(table: &[(&str, &str)]) {
    for (events, expected) in table {
        assert_eq!(play(Machine::new(GRACE, None, None), events), *expected, "{events}");
    }
}

#[test]
fn a_worker_runs_once_in_each_round_and_never_beside_an_earlier_one() {
    check(&[
        ("hold:0 run:0 run:0 hold:0", "- start:0 - -"),
        ("run:0 exit:1 gone run:0 hold:1 run:1", "start:0 - - - - start:1"),
        ("run:0 run:1 exit:0 gone", "start:0 stop - start:1"),
        ("run:0 hold:1 hold:2 late late run:2 gone", "start:0 stop - kill - - start:2"),
        ("run:0 exit:1 hold:1 gone", "start:0 - stop -"),
        ("run:0 stalled:1", "start:0 dump"),
        ("run:0 finish:0 exit:0", "start:0 - exit:0"),
        ("run:0 exit:0 gone hold:0 run:1", "start:0 - - - start:1"),
    ]);
    let restarted = Machine::new(GRACE, None, Some(Start::default()));
    assert_eq!(play(restarted, "run:0 run:1"), "- start:1");
}

#[test]
fn only_the_kubelet_stops_the_worker_of_a_pod_that_is_being_deleted() {
    check(&[
        ("run:0 term exit:0 gone", "start:0 stop - exit:143"),
        ("run:0 term run:1 exit:7 gone", "start:0 stop - - exit:143"),
        ("hold:0 term", "- exit:143"),
        ("run:0 deleted:1 term term", "start:0 - stop -"),
        ("run:0 deleted:1 exit:0 gone", "start:0 - stop exit:143"),
        ("run:0 deleted:1 late exit:137 gone", "start:0 - kill - exit:143"),
        ("run:0 hold:1 deleted:1 term", "start:0 stop - -"),
    ]);
}

#[test]
fn a_controller_that_is_away_stops_no_worker() {
    check(&[("run:0 alone late exit:7 late", "start:0 - - - exit:7"), ("run:0 exit:7 gone late", "start:0 - - -")]);
}

#[test]
fn with_no_controller_its_job_fails_or_its_worker_runs() {
    check(&[
        ("late", "exit:199"),
        ("run:0 hold:1 exit:7 gone alone late", "start:0 stop - - - exit:199"),
        ("run:0 halt:0 exit:0 gone alone late", "start:0 stop - - - exit:199"),
        ("run:0 alone term exit:0 gone", "start:0 - stop - exit:199"),
        ("run:0 alone exit:137 gone late", "start:0 - - - exit:9"),
    ]);
    let start = |attempt| Some((Round { attempt, of_job: 0 }, Launch::default()));
    for (last_start, events, expected) in [
        (None, "late late exit:7 gone late", "start:1 - - - exit:7"),
        (None, "hold:2 alone late hold:2 hold:3", "- - start:2 - stop"),
        // Its Job's template is from before a restart that kept the Job.
        (None, "late first:2 hold:3", "start:1 - stop"),
        (None, "late hold:2", "start:1 stop"),
        (None, "run:1 first:2", "start:1 stop"),
        (start(4), "late", "start:4"),
    ] {
        assert_eq!(play(Machine::new(GRACE, start(1), last_start), events), expected, "{events}");
    }
}

#[test]
fn a_pod_succeeds_only_if_its_worker_had_finished_by_itself() {
    check(&[
        ("run:0 exit:0 gone pause term", "start:0 - - - exit:0"),
        ("run:0 exit:0 gone term", "start:0 - - exit:143"),
        ("run:0 exit:0 gone halt:0 pause term", "start:0 - - - - exit:143"),
        ("run:0 halt:0 exit:0 gone hold:0 pause term", "start:0 stop - - - - exit:143"),
    ]);
}

#[test]
fn a_code_that_the_job_ignores_is_passed_on_from_a_stop() {
    for (code, expected) in [(42, 42), (1, 143)] {
        let machine = Machine::new(GRACE, None, None).with_ignored_codes(vec![42]);
        assert_eq!(play(machine, &format!("run:0 term exit:{code} gone")), format!("start:0 stop - exit:{expected}"));
    }
}

#[test]
fn a_worker_that_is_cut_off_is_paused_until_it_is_known_to_be_current() {
    check(&[
        ("run:0 answer late answer hold:0", "start:0 - pause - resume"),
        ("run:0 answer late hold:1", "start:0 - pause stop"),
        ("run:0 answer alone answer:30 answer:30 answer:30", "start:0 - - - - -"),
        // The agent was frozen.
        ("run:0 answer answer:40 late", "start:0 - - pause"),
        // With no controller, its kubelet has had the time to stop it.
        ("run:0 answer late answer answer:30 answer:30 answer:30 answer:30", "start:0 - pause - - - - resume"),
        ("run:0 answer late answer answer:30 answer:30 refused answer:30 answer:30", "start:0 - pause - - - - - -"),
    ]);
    let idle = Machine::new(GRACE, Some(Start::default()), None);
    assert_eq!(play(idle, "answer late late"), "- pause -");
}

#[test]
fn a_worker_that_was_given_up_gets_no_chance_to_save() {
    check(&[
        ("run:0 answer late term exit:137 gone", "start:0 - pause kill - exit:199"),
        ("run:0 answer late deleted:0 term", "start:0 - pause kill -"),
        ("run:0 alone dropped term", "start:0 - kill -"),
        ("run:0 term overdue:0", "start:0 stop kill"),
    ]);
}

#[test]
fn with_no_kubelet_the_agent_stops_its_worker_and_stays_to_say_so() {
    check(&[("run:0 orphaned:0 exit:0 gone term", "start:0 stop - - exit:143")]);
}
