//! A subscription's login, with made-up tokens and an issuer on loopback.

use std::sync::Arc;
use std::thread;

use serde_json::json;
use tiny_http::{Header, Response, Server};

use super::GROK;
use crate::support::model_server::text;

/// Runs `client` with the issuer's address, and returns the bodies of the requests for a token.
fn with_issuer(client: impl FnOnce(&str)) -> Vec<String> {
    let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
    let url = format!("http://{}", server.server_addr());
    let reply = json!({
        "issuer": url, "token_endpoint": format!("{url}/token"), "authorization_endpoint": url, "jwks_uri": url,
        "access_token": "new-access", "refresh_token": "new-refresh", "expires_in": 3600, "token_type": "Bearer",
    });
    let issuer = server.clone();
    let bodies = thread::spawn(move || {
        let answer = |mut request: tiny_http::Request| {
            let body = std::io::read_to_string(request.as_reader()).unwrap();
            let kind = Header::from_bytes("content-type", "application/json").unwrap();
            request.respond(Response::from_string(reply.to_string()).with_header(kind)).unwrap();
            body
        };
        issuer.incoming_requests().map(answer).filter(|body| !body.is_empty()).collect()
    });
    client(&url);
    server.unblock();
    bodies.join().unwrap()
}

real! {
    grok_renews_the_users_own_login_once => {
        let copy = r#"echo hello > hello.txt; cat "$GROK_HOME/auth.json" > ../log/copy"#;
        let (world, _server) = GROK.prepare(vec![GROK.run_shell(copy), text("Done.")], "");
        let renewals = with_issuer(|issuer| {
            let login = json!({format!("{issuer}::c"): {
                "key": "old-access", "refresh_token": "old-refresh", "auth_mode": "oidc", "user_id": "u",
                "create_time": "2026-01-01T00:00:00Z", "expires_at": "2026-01-02T00:00:00Z",
                "oidc_issuer": issuer, "oidc_client_id": "c",
            }});
            world.put("user/.grok/auth.json", login.to_string());
            world.put("user/.grok/config.toml", format!("grok_com_config.oidc = {{ issuer = '{issuer}', client_id = 'c' }}"));
            GROK.run(&world, &["--worker", GROK.model, "--judge", "checks"]).exits(0);
        });
        assert!(matches!(&renewals[..], [only] if only.contains("old-refresh")), "{renewals:?}");
        assert!(world.sh("cat ../user/.grok/auth.json").contains("new-refresh"));
        assert!(world.log("copy").contains("new-access") && !world.log("copy").contains("-refresh"));
    };
}
