//! Templates for prompts and HTML pages. Text from users and agents is escaped, so it stays data.

pub mod page;
pub mod prompt;
