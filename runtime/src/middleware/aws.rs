//! AWS Signature Version 4, with AWS's own signing crate.

use std::fmt;
use std::time::SystemTime;

use aws_sigv4::http_request::{
    PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SigningSettings,
    UriPathNormalizationMode, sign,
};
use aws_sigv4::sign::v4::SigningParams;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::Response;
use reqwest::header::HeaderValue;
use sha2::{Digest, Sha256};

use super::{Middleware, Next, Request};
use crate::context::{Setting, Source};
use crate::{Context, Error, Result, Secret};

/// The headers that signing sets. AWS's documents list them as inputs, and a caller's must not be signed.
const OWN_HEADERS: [&str; 4] = [
    "authorization",
    "x-amz-content-sha256",
    "x-amz-date",
    "x-amz-security-token",
];

/// Signs each request for an AWS service. It has to be the last middleware, and its connection needs no `auth`.
///
/// ```
/// use toolwire::middleware::{AwsCredentials, AwsSigV4};
///
/// let signer = AwsSigV4::new("s3", "eu-west-1", AwsCredentials::from_env());
/// ```
///
/// It needs the `aws` feature.
#[derive(Clone)]
pub struct AwsSigV4 {
    service: String,
    region: String,
    credentials: Source<AwsCredentials>,
}

/// An access key.
///
/// It needs the `aws` feature.
#[derive(Clone, Debug)]
#[must_use]
pub struct AwsCredentials {
    id: Secret,
    secret: Secret,
    session_token: SessionToken,
}

#[derive(Clone, Debug)]
enum SessionToken {
    None,
    IfSet(Secret),
    Required(Secret),
}

impl AwsCredentials {
    /// The key with this id.
    pub fn new(access_key_id: impl Into<String>, secret_access_key: Secret) -> Self {
        Self {
            id: Secret::new(access_key_id),
            secret: secret_access_key,
            session_token: SessionToken::None,
        }
    }

    /// The key in `AWS_ACCESS_KEY_ID`, `AWS_SECRET_ACCESS_KEY` and, if it is set, `AWS_SESSION_TOKEN`.
    pub fn from_env() -> Self {
        let session_token = SessionToken::IfSet(Secret::env("AWS_SESSION_TOKEN"));
        Self {
            id: Secret::env("AWS_ACCESS_KEY_ID"),
            secret: Secret::env("AWS_SECRET_ACCESS_KEY"),
            session_token,
        }
    }

    /// Adds the token of a temporary key.
    pub fn session_token(mut self, token: Secret) -> Self {
        self.session_token = SessionToken::Required(token);
        self
    }

    fn reveal(&self, context: &Context) -> Result<aws_credential_types::Credentials> {
        let token = match &self.session_token {
            SessionToken::None => None,
            SessionToken::IfSet(token) => context.reveal(token).ok(),
            SessionToken::Required(token) => Some(context.reveal(token)?),
        };
        let id = context.reveal(&self.id)?;
        let secret = context.reveal(&self.secret)?;
        context.keep_secret(&id);
        context.keep_secret(&secret);
        if let Some(token) = &token {
            context.keep_secret(token);
        }
        Ok(aws_credential_types::Credentials::new(
            id, secret, token, None, "toolwire",
        ))
    }
}

impl AwsSigV4 {
    /// `service` is the name that it signs under, such as `s3`. The credentials may be a function of the [`Context`].
    pub fn new<Form>(
        service: impl Into<String>,
        region: impl Into<String>,
        credentials: impl Setting<AwsCredentials, Form>,
    ) -> Self {
        Self {
            service: service.into(),
            region: region.into(),
            credentials: credentials.into_source(),
        }
    }

    fn settings(&self) -> SigningSettings {
        let mut settings = SigningSettings::default();
        settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
        if self.is_s3() {
            settings.percent_encoding_mode = PercentEncodingMode::Single;
            settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
        }
        settings
    }

    fn is_s3(&self) -> bool {
        self.service == "s3" || self.service.starts_with("s3-") || self.service == "s3express"
    }
}

#[async_trait::async_trait]
impl Middleware for AwsSigV4 {
    async fn handle(&self, context: Context, mut request: Request, next: Next) -> Result<Response> {
        let failed = |error: &dyn fmt::Display| {
            Error::configuration(format!("the request cannot be signed: {error}"))
        };
        let identity = self
            .credentials
            .get(&context)
            .await?
            .reveal(&context)?
            .into();
        for name in OWN_HEADERS {
            request.headers_mut().remove(name);
        }
        if self.is_s3() {
            // S3 signs a key with its slashes, and converted documents have lost the mark that keeps them.
            let path = request.url().path().replace("%2F", "/");
            request.url_mut().set_path(&path);
            add_checksum(&mut request);
        } else if request.body().is_none() {
            return Err(failed(
                &"only S3 takes a body that is streamed; give the file as bytes",
            ));
        }
        let parameters = SigningParams::builder()
            .identity(&identity)
            .region(&self.region)
            .name(&self.service);
        let parameters = parameters
            .time(SystemTime::now())
            .settings(self.settings())
            .build()
            .map_err(|error| failed(&error))?;
        let headers = request.headers().iter().filter_map(|(name, value)| {
            Some((name.as_str(), std::str::from_utf8(value.as_bytes()).ok()?))
        });
        let body = request
            .body()
            .map_or(SignableBody::UnsignedPayload, SignableBody::Bytes);
        let signable = SignableRequest::new(
            request.method().as_str(),
            request.url().as_str(),
            headers,
            body,
        );
        let signed = signable
            .and_then(|signable| sign(signable, &parameters.into()))
            .map_err(|error| failed(&error))?;
        let (instructions, signature) = signed.into_parts();
        context.keep_secret(&signature);
        let (signed_headers, _) = instructions.into_parts();
        for header in signed_headers {
            let mut value =
                HeaderValue::try_from(header.value()).map_err(|error| failed(&error))?;
            value.set_sensitive(header.sensitive() || header.name() == "authorization");
            request.headers_mut().insert(header.name(), value);
        }
        next.run(request).await
    }
}

/// S3 wants a checksum of the body that sets a subresource, such as `?policy` or `?delete`.
fn add_checksum(request: &mut Request) {
    let query = request.url().query().unwrap_or_default();
    let is_upload = query.is_empty() || query.contains("uploadId=");
    let is_checksum = |name: &str| name == "content-md5" || name.contains("checksum");
    if is_upload
        || request
            .headers()
            .keys()
            .any(|name| is_checksum(name.as_str()))
    {
        return;
    }
    if let Some(body) = request.body()
        && !body.is_empty()
        && let Ok(checksum) = HeaderValue::try_from(STANDARD.encode(Sha256::digest(body)))
    {
        request
            .headers_mut()
            .insert("x-amz-checksum-sha256", checksum);
    }
}

impl fmt::Debug for AwsSigV4 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AwsSigV4")
            .field("service", &self.service)
            .field("region", &self.region)
            .finish_non_exhaustive()
    }
}
