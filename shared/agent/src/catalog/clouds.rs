//! The clouds through which a CLI may reach its models, and the credentials of each.

pub struct Cloud {
    /// The secret variables that log in to the cloud. A name that ends in `*` is a prefix.
    pub secrets: &'static [&'static str],
    /// The variable that moves the folder of the cloud's tools, and that folder's default path within the user's home.
    pub store: (&'static str, &'static str),
    /// The paths in that folder to which the cloud's libraries save renewed tokens.
    pub token_caches: &'static [&'static str],
}

pub const AWS: Cloud = Cloud {
    secrets: &["AWS_*"],
    store: ("", ".aws"),
    token_caches: &["sso/cache", "cli/cache", "login/cache"],
};
pub const GOOGLE: Cloud = Cloud {
    secrets: &["GOOGLE_APPLICATION_CREDENTIALS", "CLOUDSDK_*"],
    store: ("CLOUDSDK_CONFIG", ".config/gcloud"),
    token_caches: &[],
};
pub const AZURE: Cloud = Cloud {
    secrets: &["AZURE_*", "IDENTITY_HEADER", "MSI_SECRET"],
    store: ("AZURE_CONFIG_DIR", ".azure"),
    token_caches: &["msal_token_cache.json", "msal_http_cache.bin"],
};
