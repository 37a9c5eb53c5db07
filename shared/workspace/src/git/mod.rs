//! Everything that runs git in a working tree.

pub mod catch_up;
pub mod checkout;
pub mod command;
pub mod commit;
pub mod hooks;
pub mod repository;
pub mod subject;
