//! A clerk asks for three refunds, a manager answers, and the clerk signs in. The service is killed between the steps.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use toolwire::reqwest::{Client, RequestBuilder, StatusCode};
use toolwire::{Value, json};

use crate::Result;
use crate::stand_ins::payments;

pub async fn play() -> Result {
    // reqwest needs this for the browsers. The service does not, as toolwire sees to it there.
    #[allow(deprecated)]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let (payments_url, mut received) = payments::start().await?;
    let folder = tempfile::tempdir()?;
    let mut service = Service::start(folder.path(), &payments_url, "127.0.0.1:0")?;
    let address = service.address.clone();
    let restart = |service: Service| {
        drop(service);
        println!("-- the service is killed, and starts again");
        Service::start(folder.path(), &payments_url, &address)
    };
    let (chat, inbox) = (
        format!("http://{address}/chat"),
        format!("http://{address}/inbox"),
    );
    let (mut clerk, mut manager) = (Person::new("clerk")?, Person::new("manager")?);

    println!("the clerk asks for three refunds");
    let (_, view) = clerk
        .send(
            clerk
                .browser
                .post(&chat)
                .body("Refund A-17, B-52 and C-99."),
        )
        .await?;
    print_waiting(&view);

    service = restart(service)?;
    println!(
        "the clerk's inbox holds {}",
        list(&clerk.get(&inbox).await?.1["pauses"]).len()
    );
    let (_, page) = manager.get(&inbox).await?;
    println!("the manager's inbox holds {}", list(&page["pauses"]).len());
    let url_for = |order: &str| -> Result<String> {
        let pause = list(&page["pauses"])
            .iter()
            .find(|pause| pause["input"]["body"]["order"] == order);
        let pause = pause.ok_or(format!("{order} is not in the inbox"))?;
        Ok(format!(
            "{inbox}/{}/{}",
            text(&pause["session_id"]),
            text(&pause["id"])
        ))
    };
    let edit =
        |amount| json!({ "approve_with": { "body": { "order": "B-52", "amount": amount } } });
    clerk
        .answer("approves A-17", &url_for("A-17")?, json!("approve"))
        .await?;
    manager
        .answer("approves A-17", &url_for("A-17")?, json!("approve"))
        .await?;
    manager
        .answer("cuts B-52 to 0", &url_for("B-52")?, edit(0))
        .await?;
    manager
        .answer("cuts B-52 to 150", &url_for("B-52")?, edit(150))
        .await?;
    manager
        .answer(
            "denies C-99",
            &url_for("C-99")?,
            json!({ "deny_with": "It is past 30 days." }),
        )
        .await?;
    let (_, view) = clerk.get(&chat).await?;
    print_waiting(&view);
    println!(
        "the manager's inbox holds {}",
        list(&manager.get(&inbox).await?.1["pauses"]).len()
    );
    manager.get(&chat).await?;

    service = restart(service)?;
    let link = view["waiting"][0]["challenge"]["url"]
        .as_str()
        .ok_or("the clerk got no link")?;
    println!(
        "a colleague opens the clerk's link: {}",
        Person::new("colleague")?.sign_in(link).await?
    );
    println!("the clerk opens it: {}", clerk.sign_in(link).await?);
    // The service goes on by itself, without another request.
    tokio::time::timeout(
        Duration::from_secs(60),
        received.wait_for(|refunds| refunds.len() >= 2),
    )
    .await??;
    clerk.get(&chat).await?;

    let _service = restart(service)?;
    manager
        .answer("approves A-17 again", &url_for("A-17")?, json!("approve"))
        .await?;
    let (_, view) = clerk.get(&chat).await?;
    for block in list(&list(&view["messages"]).last().ok_or("the chat is empty")?["content"]) {
        println!("the model read: {}", text(&block["text"]));
    }
    for refund in received.borrow().iter() {
        println!("the payment service received: {refund}");
    }

    let audit = std::fs::read_to_string(folder.path().join("audit.jsonl"))?;
    for line in audit.lines() {
        let event: Value = serde_json::from_str(line)?;
        if let Some(who) = event["answered_by"]["id"].as_str() {
            println!(
                "the audit log says: {} {} by the {who}",
                text(&event["call_id"]),
                text(&event["resolution"])
            );
        }
    }
    let chats = std::fs::read_to_string(folder.path().join("chats.json"))?;
    for (place, seen) in [
        ("the clerk's pages", clerk.seen),
        ("the manager's pages", manager.seen),
        ("the audit log", audit),
        ("the saved chats", chats),
    ] {
        println!(
            "sign-in links in {place}: {}",
            seen.matches(&format!("{payments_url}/authorize")).count()
        );
    }
    Ok(())
}

fn print_waiting(view: &Value) {
    for pause in list(&view["waiting"]) {
        println!(
            "the clerk's chat waits: {} {}",
            text(&pause["prompt"]),
            pause["input"]["body"]
        );
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The service in a process of its own, which is killed when this is dropped.
struct Service {
    process: Child,
    address: String,
}

impl Service {
    fn start(folder: &Path, payments_url: &str, address: &str) -> Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        command
            .arg("serve")
            .current_dir(folder)
            .env("ADDRESS", address)
            .env("PAYMENTS_URL", payments_url);
        command.env(
            "STORE_KEY",
            "a real key is random, and comes from a secret store",
        );
        let mut service = Self {
            process: command.stdout(Stdio::piped()).spawn()?,
            address: String::new(),
        };
        // It prints its address once it is ready.
        let line = service
            .process
            .stdout
            .take()
            .and_then(|output| BufReader::new(output).lines().next());
        service.address = line.ok_or("the service did not start")??;
        Ok(service)
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

/// Someone who is logged in to the service, with the text of all that their browser has been sent.
struct Person {
    name: &'static str,
    browser: Client,
    seen: String,
}

impl Person {
    fn new(name: &'static str) -> Result<Self> {
        // No connection outlives a restart. A redirect is followed by hand, as reqwest would drop the cookie.
        let browser = Client::builder().no_proxy().pool_max_idle_per_host(0);
        let browser = browser
            .redirect(toolwire::reqwest::redirect::Policy::none())
            .build()?;
        Ok(Self {
            name,
            browser,
            seen: String::new(),
        })
    }

    async fn send(&mut self, request: RequestBuilder) -> Result<(StatusCode, Value)> {
        let response = request
            .header("cookie", format!("user={}", self.name))
            .send()
            .await?;
        let (status, body) = (response.status(), response.text().await?);
        self.seen.push_str(&body);
        Ok((
            status,
            serde_json::from_str(&body).unwrap_or(Value::String(body)),
        ))
    }

    async fn get(&mut self, url: &str) -> Result<(StatusCode, Value)> {
        self.send(self.browser.get(url)).await
    }

    async fn answer(&mut self, deed: &str, url: &str, answer: Value) -> Result {
        let request = self
            .browser
            .post(url)
            .header("content-type", "application/json")
            .body(answer.to_string());
        let (status, body) = self.send(request).await?;
        let reason = if status.is_success() {
            String::new()
        } else {
            format!(" ({})", text(&body).replace('\n', " "))
        };
        println!("the {} {deed}: {status}{reason}", self.name);
        Ok(())
    }

    async fn sign_in(&mut self, link: &str) -> Result<StatusCode> {
        let response = self.browser.get(link).send().await?;
        let callback = response
            .headers()
            .get("location")
            .ok_or("the provider did not redirect")?
            .to_str()?;
        Ok(self.get(callback).await?.0)
    }
}
