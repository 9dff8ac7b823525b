//! Signed assertions, with keys that OpenSSL makes and signatures that it checks.

use std::path::Path;
use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use toolwire::auth::{OAuth, SigningKey};
use toolwire_testing::project::Ran;
use toolwire_testing::servers::path;

use crate::prelude::*;

fn openssl(folder: &Path, arguments: &str) {
    let mut command = Command::new(path("installed/conda/bin/openssl"));
    Ran::from(
        command
            .current_dir(folder)
            .args(arguments.split(' '))
            .output()
            .unwrap(),
    )
    .expect(0);
}

/// The header and the claims, if the folder's key has signed them.
fn verified(folder: &Path, assertion: &str, digest: &str) -> [Value; 2] {
    let (message, signature) = assertion.rsplit_once('.').unwrap();
    std::fs::write(folder.join("message"), message).unwrap();
    std::fs::write(
        folder.join("signature"),
        URL_SAFE_NO_PAD.decode(signature).unwrap(),
    )
    .unwrap();
    openssl(
        folder,
        &format!("pkeyutl -verify -inkey key.pem -rawin{digest} -in message -sigfile signature"),
    );
    <[&str; 2]>::from(message.split_once('.').unwrap())
        .map(|part| serde_json::from_slice(&URL_SAFE_NO_PAD.decode(part).unwrap()).unwrap())
}

#[tokio::test]
#[ignore = "needs OpenSSL: run tests/servers/install"]
async fn a_service_account_a_client_key_and_a_github_app_sign_their_assertions() {
    let issuer = Mock::start(|_| {
        mock::json(
            201,
            json!({ "access_token": "a-token", "token": "a-token", "expires_in": 3600 }),
        )
    })
    .await;
    let (server, folder) = (Mock::ok().await, tempfile::tempdir().unwrap());
    for (make, digest, algorithm) in [
        (
            "genpkey -algorithm RSA -out key.pem",
            " -digest sha256",
            "RS256",
        ),
        (
            "genrsa -traditional -out key.pem 2048",
            " -digest sha256",
            "RS256",
        ),
        ("genpkey -algorithm ed25519 -out key.pem", "", "EdDSA"),
    ] {
        openssl(folder.path(), make);
        let key = || SigningKey::pem(Secret::file(folder.path().join("key.pem"))).id("k1");
        let flows = [
            OAuth::jwt_bearer("agent", key(), &issuer.url)
                .scopes(["a", "b"])
                .claim("sub", "someone"),
            OAuth::client_credentials_with_key("agent", key(), &issuer.url),
            OAuth::github_app("agent", key(), &issuer.url),
        ];
        for flow in flows {
            let session = session(notes(&server.url).auth(Auth::oauth(flow)));
            join_all([read(&session), read(&session)]).await;
            assert_eq!(server.last().bearer(), "a-token");
        }
        let [account, client, app] = &issuer.take()[..] else {
            panic!("each flow has to ask once")
        };
        let [header, claims] =
            verified(folder.path(), &account.field("assertion").unwrap(), digest);
        assert_eq!(
            header,
            json!({ "alg": algorithm, "kid": "k1", "typ": "JWT" })
        );
        assert_eq!(
            json!([claims["iss"], claims["sub"], claims["scope"], claims["aud"]]),
            json!(["agent", "someone", "a b", issuer.url])
        );
        assert_eq!(
            verified(
                folder.path(),
                &client.field("client_assertion").unwrap(),
                digest
            )[1]["sub"],
            "agent"
        );
        assert_eq!(
            verified(folder.path(), app.bearer(), digest)[1]["iss"],
            "agent"
        );
    }
}

#[tokio::test]
async fn a_key_that_cannot_be_read_is_named_as_the_cause() {
    let flow = OAuth::jwt_bearer(
        "agent",
        SigningKey::pem(Secret::new("no key")),
        "https://example.com/token",
    );
    assert_has(
        read(&session(
            notes("https://example.com").auth(Auth::oauth(flow)),
        ))
        .await
        .failed(),
        &["the signing key is not"],
    );
}
