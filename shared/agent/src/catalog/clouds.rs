//! The clouds through which a CLI may reach its models, and what each is logged in to with.

pub struct Cloud {
    /// A name that ends in `*` is a prefix.
    pub secrets: &'static [&'static str],
    /// The variable that moves its tools' folder, and where that is otherwise, from the user's home.
    pub store: (&'static str, &'static str),
    /// The folders in there to which its libraries save renewed tokens.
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
