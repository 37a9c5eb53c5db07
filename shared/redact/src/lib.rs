//! Recognising and masking secrets.
//!
//! The values to hide are registered once for the whole process, so that no call site can forget them.

mod diff;
mod env_file;
mod json;
mod mask;
mod registry;
mod shapes;
mod url;
mod values;
mod variables;

pub use diff::mask_diff;
pub use json::{mask_foreign_json, masked, masked_json};
pub use mask::{holds_one, mask};
pub use registry::{
    Secret, holds_a_known_one, is_secret_setting, is_secret_variable, of_env_file, of_the_environment,
    register, register_env_file, register_name, register_those_in, register_variable,
};
pub use url::without_url_logins;
