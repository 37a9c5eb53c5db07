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
pub use mask::{contains_secret, mask};
pub use registry::{
    Secret, contains_known_secret, env_file_secrets, environment_secrets, is_secret_setting,
    is_secret_variable, register, register_env_file, register_name, register_secrets_in, register_variable,
};
pub use url::without_url_logins;
