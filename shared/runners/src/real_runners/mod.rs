//! Each runner for real, on a tiny project. `.ci/real-runners` installs them and runs these tests.

mod compiled;
mod java;
mod node;
mod python;
