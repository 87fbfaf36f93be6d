//! Fewer wake-ups under load. Waking for each reply and event costs more CPU than handling it, on both ends of the
//! connection. So in a steady stream the thread naps before it looks for more, and takes them in batches.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

/// A wait this long ends a stream.
const LULL: Duration = Duration::from_millis(90);
/// More wake-ups than one JobSet's hand-off or a small restart takes, so that those are never delayed.
const STEADY_AFTER: u32 = 100;
/// The wide benchmark takes 2.6 s of CPU with no nap, 2.1 s with half of this, and 1.6 s with this. A longer one saves
/// no more, and a hand-off under load waits for it.
const NAP: Duration = Duration::from_millis(30);

/// What the runtime calls each time that it has nothing left to do.
pub fn on_idle() -> impl Fn() + Send + Sync {
    let stream = Mutex::new(Stream { last: Instant::now(), length: 0 });
    move || {
        let mut stream = stream.lock().unwrap_or_else(PoisonError::into_inner);
        stream.extend(Instant::now());
        if stream.is_steady() {
            std::thread::sleep(NAP);
        }
    }
}

/// Wake-ups with no lull between them.
struct Stream {
    last: Instant,
    length: u32,
}

impl Stream {
    fn extend(&mut self, now: Instant) {
        self.length = if now - self.last < LULL { self.length.saturating_add(1) } else { 0 };
        self.last = now;
    }

    fn is_steady(&self) -> bool {
        self.length >= STEADY_AFTER
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_long_stream_is_paced_and_a_lull_ends_it() {
        let mut stream = Stream { last: Instant::now(), length: 0 };
        for _ in 0..STEADY_AFTER {
            assert!(!stream.is_steady());
            stream.extend(stream.last + NAP);
        }
        assert!(stream.is_steady());
        stream.extend(stream.last + LULL);
        assert!(!stream.is_steady());
    }
}
