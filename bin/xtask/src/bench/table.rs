//! Figures, and the Markdown table of their medians.

#[derive(Clone, Debug)]
pub struct Figure {
    name: String,
    value: f64,
    unit: Unit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Seconds,
    Milliseconds,
    Mebibytes,
    Count,
}

impl Unit {
    pub fn figure(self, name: impl Into<String>, value: impl Into<f64>) -> Figure {
        Figure { name: name.into(), value: value.into(), unit: self }
    }

    fn show(self, value: f64) -> String {
        match self {
            Self::Seconds if value.is_infinite() => "It hangs".to_owned(),
            Self::Seconds if value < 1.0 => format!("{value:.2} s"),
            Self::Seconds => format!("{value:.1} s"),
            Self::Milliseconds => format!("{} ms", grouped(value)),
            Self::Mebibytes => format!("{} MiB", grouped(value)),
            Self::Count => grouped(value),
        }
    }
}

/// Rounded, with commas between the thousands.
pub fn grouped(number: impl Into<f64>) -> String {
    let mut digits = format!("{:.0}", number.into().max(0.0));
    for position in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(position, ',');
    }
    digits
}

pub fn head(has_peer: bool) -> &'static str {
    if has_peer {
        "| Measure | Upstream | jobset-rs | Spread | Ratio |\n|---|--:|--:|--:|--:|"
    } else {
        "| Measure | jobset-rs |\n|---|--:|"
    }
}

/// In `runs`, our controller and any peer take turns. The spread is the lowest and the highest ratio of one such pair.
pub fn rows(runs: &[Vec<Figure>], controllers: usize) -> Vec<String> {
    let row = |(position, Figure { name, unit, .. }): (usize, &Figure)| {
        let median_of = |turn| median(runs.iter().skip(turn).step_by(controllers).map(|run| run[position].value));
        let ours = median_of(0);
        if controllers == 1 {
            return format!("| {name} | {} |", unit.show(ours));
        }
        let peer = median_of(1);
        let medians = format!("| {name} | {} | {} |", unit.show(peer), unit.show(ours));
        if *unit == Unit::Count || ours <= 0.0 || !(peer + ours).is_finite() {
            return format!("{medians} | |");
        }
        let ratios = || runs.chunks_exact(2).map(|pair| pair[1][position].value / pair[0][position].value);
        let lowest = ratios().fold(f64::INFINITY, f64::min);
        let highest = ratios().fold(0.0, f64::max);
        format!("{medians} {lowest:.1} to {highest:.1} | {:.1}× |", peer / ours)
    };
    runs[0].iter().enumerate().map(row).collect()
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_controller_gets_the_median_of_its_own_turns() {
        let run = |seconds: f64| vec![Unit::Seconds.figure("Time", seconds), Unit::Count.figure("Writes", 1_234_567)];
        let runs = [9.0, 30.0, 2.0, 10.0, 1.0, 20.0].map(run);
        assert_eq!(
            rows(&runs, 2),
            ["| Time | 20.0 s | 2.0 s | 3.3 to 20.0 | 10.0× |", "| Writes | 1,234,567 | 1,234,567 | | |"]
        );
        assert_eq!(rows(&runs, 1)[0], "| Time | 9.5 s |");
    }
}
