//! Driving many goals: each starts once its upstream goals are done, its folder is free, and there is room.

pub mod backlog;
pub mod dispatcher;
pub mod slots;
mod thread;
