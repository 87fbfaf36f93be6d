//! What must hold. It is judged by the record in `truth`, and never by the planner's code.

mod children;
mod rest;
mod results;
mod status;
