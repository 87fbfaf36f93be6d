//! Everything that needs a real API server. One program, so that the suites share their clusters.

mod admission;
mod agent;
mod bad_requests;
mod certificates;
mod chain;
mod chaos;
mod chart;
mod common;
mod differences;
mod embedding;
mod examples;
mod explain;
mod extras;
mod leadership;
mod obstacles;
mod plugin_live;
mod plugin_offline;
mod process;
mod recipes;
mod takeover;
mod trainjob;
mod waiting;
