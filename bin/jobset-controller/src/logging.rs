//! Log lines, on standard error.

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use crate::flags::{Encoder, Flags};

pub fn start(flags: &Flags) {
    // Other crates stay quiet at any level, because their debug lines can quote whole objects.
    let filter = Targets::new().with_target("jobset", flags.zap_log_level).with_default(Level::ERROR);
    let lines =
        tracing_subscriber::fmt().with_max_level(flags.zap_log_level).with_writer(std::io::stderr).with_target(false);
    match flags.zap_encoder {
        Encoder::Json => lines.json().flatten_event(true).finish().with(filter).init(),
        Encoder::Console => lines.finish().with(filter).init(),
    }
}
