//! Each user's chat, and the loop that runs the model and its calls.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use toolwire::model::{Turn, TurnState};
use toolwire::{Pause, Principal, Session, Value, json};

use super::App;
use super::failure::Failure;
use crate::stand_ins::model;

#[derive(Clone, Default, Serialize, Deserialize)]
struct Chat {
    messages: Vec<Value>,
    /// The calls of the model's last reply, until all have ended.
    turn: Option<Turn>,
}

/// What a chat's own user sees. A pause can hold their sign-in link, so it goes neither to others nor to the model.
#[derive(Serialize)]
pub struct View {
    messages: Vec<Value>,
    waiting: Vec<Pause>,
}

/// `POST /chat` takes the user's message as text.
pub async fn send(
    State(app): State<Arc<App>>,
    Extension(user): Extension<Principal>,
    text: String,
) -> Result<Json<View>, Failure> {
    let session = session_for(&app, user);
    let mut chats = app.chats.lock().await;
    let mut chat = chats.get(&session);
    if chat.turn.is_some() {
        return Err(Failure(
            StatusCode::CONFLICT,
            "the calls for your last message still wait".into(),
        ));
    }
    session.begin_turn().await?;
    chat.messages
        .push(json!({ "role": "user", "content": text }));
    chats.save(&session, &chat).await?;
    Ok(Json(go_on(&app, &session, &mut chats).await?))
}

/// `GET /chat` also picks up whatever a crash has left undone.
pub async fn show(
    State(app): State<Arc<App>>,
    Extension(user): Extension<Principal>,
) -> Result<Json<View>, Failure> {
    Ok(Json(
        go_on(&app, &session_for(&app, user), &mut *app.chats.lock().await).await?,
    ))
}

/// Goes on with a pause's chat in the background, after an answer or a sign-in.
pub fn wake(app: &Arc<App>, pause: Pause) {
    let (app, session) = (app.clone(), app.registry.session_of(&pause));
    tokio::spawn(async move {
        let mut chats = app.chats.lock().await;
        if let Err(Failure(_, reason)) = go_on(&app, &session, &mut chats).await {
            eprintln!("{} could not go on: {reason}", session.id());
        }
    });
}

fn session_for(app: &App, user: Principal) -> Session {
    app.registry
        .session(format!("chat-{}", user.id()))
        .user(user)
}

/// Runs the model and its calls by turns, until a call waits or the model has answered.
async fn go_on(app: &App, session: &Session, chats: &mut Chats) -> Result<View, Failure> {
    let mut chat = chats.get(session);
    loop {
        if let Some(turn) = &mut chat.turn {
            match session.run_turn(&app.tools, turn).await? {
                TurnState::Waiting(waiting) => {
                    chats.save(session, &chat).await?;
                    return Ok(View {
                        messages: chat.messages,
                        waiting,
                    });
                }
                TurnState::Ended(results) => {
                    chat.messages
                        .push(json!({ "role": "user", "content": results }));
                    chat.turn = None;
                }
            }
        } else if chat
            .messages
            .last()
            .is_some_and(|message| message["role"] == "user")
        {
            let reply = model::reply(&chat.messages);
            let calls: Vec<Value> = reply
                .iter()
                .filter(|block| block["type"] == "tool_use")
                .cloned()
                .collect();
            chat.turn = (!calls.is_empty()).then(|| Turn::new(calls));
            chat.messages
                .push(json!({ "role": "assistant", "content": reply }));
        } else {
            return Ok(View {
                messages: chat.messages,
                waiting: Vec::new(),
            });
        }
        // A turn is saved before it runs. After a crash the same calls are then repeated, and find their pauses.
        chats.save(session, &chat).await?;
    }
}

/// All chats, by the id of their session, in one file.
pub struct Chats {
    path: PathBuf,
    by_session: BTreeMap<String, Chat>,
}

impl Chats {
    pub async fn open(path: &str) -> io::Result<Self> {
        let by_session = match tokio::fs::read(path).await {
            Ok(bytes) => serde_json::from_slice(&bytes)?,
            Err(error) if error.kind() == io::ErrorKind::NotFound => BTreeMap::new(),
            Err(error) => return Err(error),
        };
        Ok(Self {
            path: path.into(),
            by_session,
        })
    }

    fn get(&self, session: &Session) -> Chat {
        self.by_session
            .get(session.id())
            .cloned()
            .unwrap_or_default()
    }

    async fn save(&mut self, session: &Session, chat: &Chat) -> io::Result<()> {
        self.by_session
            .insert(session.id().to_owned(), chat.clone());
        // With a rename, a crash leaves either the old file or the new one.
        let draft = self.path.with_extension("new");
        tokio::fs::write(&draft, serde_json::to_vec(&self.by_session)?).await?;
        tokio::fs::rename(draft, &self.path).await
    }
}
