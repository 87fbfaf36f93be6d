//! Flags and configuration files.
