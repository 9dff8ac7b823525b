//! The registries, whose local tools stand for a server.

use schemars::JsonSchema;
use serde::Deserialize;
use toolwire::auth::{Attempt, Authorizer, Callback, Challenge};
use toolwire::model::{Dialect, ProviderTools};
use toolwire::{Decision, LocalTool, ModelOutput, Result, async_trait};

use super::world::{Access, OBSERVER};
use crate::prelude::*;

/// `always` and `once` ask for approval. A tool with `late` asks for its token as it runs, which is also where a server
/// can refuse it. One with `early` asks before the call is sent, as a connection does. One with `after` asks as its
/// result is shaped, when it has acted.
const TOOLS: [&str; 7] = [
    "always",
    "once",
    "late",
    "early",
    "always_late",
    "always_early",
    "always_after",
];

/// They are built once, as that takes longer than a schedule. A registry keeps nothing here between two schedules, so
/// one that has crashed comes back as a new process.
pub struct Processes {
    pub access: Access,
    pub registries: Vec<Registry>,
    /// The tools that can be called.
    pub names: &'static [&'static str],
    pub tools: Arc<ProviderTools>,
}

impl Processes {
    /// Without an encryption key there are no sign-ins, and a schedule takes less time.
    pub fn new(has_key: bool) -> Self {
        let names = if has_key { &TOOLS[..] } else { &TOOLS[..2] };
        let world = Arc::default();
        let access = |process| Access {
            world: Arc::clone(&world),
            process,
        };
        let registries: Vec<Registry> = (0..=OBSERVER)
            .map(|process| registry(access(process), has_key))
            .collect();
        let tools = runtime()
            .block_on(registries[OBSERVER].session("chat").tools(&["*"]))
            .unwrap();
        Self {
            access: access(OBSERVER),
            registries,
            names,
            tools: Arc::new(Dialect::Anthropic.present(&tools).unwrap()),
        }
    }
}

pub fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .start_paused(true)
        .build()
        .unwrap()
}

fn registry(access: Access, has_key: bool) -> Registry {
    let builder = TOOLS.iter().fold(Registry::builder(), |builder, name| {
        builder.tool(tool(name, access.clone()))
    });
    let builder = if has_key {
        builder.encryption_key(Secret::new(KEY))
    } else {
        builder
    };
    builder
        .store(access)
        .callback_url(CALLBACK)
        .require_visitor(false)
        .build()
        .unwrap()
}

#[derive(Deserialize, JsonSchema)]
struct Input {
    text: String,
}

fn tool(name: &'static str, access: Access) -> LocalTool {
    let for_policy = access.clone();
    let for_output = access.clone();
    let mut tool = LocalTool::new(name, "Writes.", move |context, input| {
        serve(name, access.clone(), context, input)
    });
    if name.ends_with("after") {
        tool = tool.to_model_output(move |context| shape(for_output.clone(), context));
    }
    match name {
        "once" => tool.approval(Approval::once()),
        "late" => tool,
        _ => tool.approval(Approval::policy(move |context: Context| {
            policy(name, for_policy.clone(), context)
        })),
    }
}

async fn policy(name: &str, access: Access, context: Context) -> Result<Decision> {
    if access.world().ledger.runs[access.process].has_broken_policy {
        return Err(Error::new("the policy's database is down"));
    }
    if name.ends_with("early") {
        context.get_token(&auth(&access)).await?;
    }
    Ok(if name.starts_with("always") {
        Decision::Ask
    } else {
        Decision::Approve
    })
}

async fn serve(name: &str, access: Access, context: Context, input: Input) -> Result<Value> {
    access
        .world()
        .ledger
        .sent(access.process, context.call_id(), &input.text);
    access.gate("request").await;
    if name.ends_with("late") {
        context.get_token(&auth(&access)).await?;
        if access.world().is_grant_revoked {
            access.world().ledger.saw("token refused after sending");
            return Err(context.require_auth(&auth(&access)).await);
        }
    }
    let receipt = access
        .world()
        .ledger
        .acted(access.process, context.call_id());
    access.gate("response").await;
    Ok(json!({ "receipt": receipt }))
}

async fn shape(access: Access, context: Context) -> Result<ModelOutput> {
    let token = context.get_token(&auth(&access)).await;
    access
        .world()
        .ledger
        .saw_if(token.is_err(), "sign-in asked for after sending");
    token.map(|_| ModelOutput::default())
}

fn auth(access: &Access) -> Auth {
    Auth::interactive("provider", access.clone())
}

#[async_trait]
impl Authorizer for Access {
    async fn token(&self, _: &Context) -> Result<Token> {
        let uncached = Token::new("the user's token").expires_in(Duration::ZERO);
        self.world()
            .has_grant
            .then_some(uncached)
            .ok_or_else(Error::authorization_required)
    }

    async fn start(&self, context: &Context, attempt: &Attempt) -> Result<Challenge> {
        self.world().ledger.runs[self.process]
            .links
            .push((context.call_id().to_owned(), attempt.state().to_owned()));
        Ok(Challenge::new("https://provider.example.com/"))
    }

    async fn complete(&self, context: &Context, _: &Callback) -> Result<Token> {
        {
            let mut world = self.world();
            (world.has_grant, world.is_grant_revoked) = (true, false);
            world.ledger.signed_in(self.process);
        }
        self.token(context).await
    }

    async fn evict(&self, _: &Context, _: &Token) -> Result<()> {
        self.world().has_grant = false;
        Ok(())
    }
}
