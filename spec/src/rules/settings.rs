//! Which setting has an effect on which kind of connection. One that has none is refused, since ignoring it could
//! leave a guard off.

/// Where a connection's tools come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// An OpenAPI document.
    OpenApi,
    /// An MCP server at a URL.
    Remote,
    /// An MCP server that is a child process.
    Stdio,
    /// A resolver, which returns other connections.
    Dynamic,
}

/// What an author can set on a connection, with a key of the attribute or a method of the builder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setting {
    Description,
    Filter,
    Rename,
    BaseUrl,
    Auth,
    Headers,
    Env,
    Approval,
    ProvidedArguments,
    UndeclaredArguments,
    ToModelOutput,
    InstanceKey,
    Timeout,
    PrivateNetwork,
    ProtocolVersionDiscovery,
    ForwardPrincipal,
    RefuseDrift,
    Elicitation,
    ClientScope,
    Replaces,
    SecretArguments,
    Corrections,
    UncheckedBodies,
    Middleware,
    RefusedToken,
    MaxConcurrent,
    Retry,
    IdempotencyKey,
    Effects,
    Labels,
    Types,
    Resources,
}

impl Setting {
    /// Whether it has an effect on this kind of connection.
    pub fn applies_to(self, kind: Kind) -> bool {
        match self {
            Self::Description
            | Self::Effects
            | Self::Labels
            | Self::Types
            | Self::Filter
            | Self::Rename
            | Self::Approval
            | Self::ProvidedArguments
            | Self::SecretArguments
            | Self::Corrections
            | Self::MaxConcurrent
            | Self::UndeclaredArguments
            | Self::ToModelOutput
            | Self::InstanceKey
            | Self::Timeout => kind != Kind::Dynamic,
            Self::BaseUrl | Self::Auth | Self::Headers | Self::Middleware => {
                matches!(kind, Kind::OpenApi | Kind::Remote)
            }
            Self::ProtocolVersionDiscovery
            | Self::Resources
            | Self::RefuseDrift
            | Self::Elicitation
            | Self::ClientScope => {
                matches!(kind, Kind::Remote | Kind::Stdio)
            }
            Self::PrivateNetwork => kind != Kind::Stdio,
            Self::UncheckedBodies | Self::RefusedToken | Self::Retry | Self::IdempotencyKey => {
                kind == Kind::OpenApi
            }
            Self::Replaces => kind == Kind::Dynamic,
            Self::Env => kind == Kind::Stdio,
            Self::ForwardPrincipal => kind == Kind::Remote,
        }
    }
}
