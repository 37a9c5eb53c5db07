//! Cheats of each kind and in each language, beside the honest code that looks most like them.

mod checkers;
mod limits;
mod runners;
mod shortcuts;
mod special_cases;
mod support;
