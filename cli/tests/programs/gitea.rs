//! An agent that creates a repository, opens issues, streams files both ways and pages through the issues.
#![deny(warnings)]

use connections::gitea::types::{CreateIssueOption, CreateRepoOption, IssueCreateIssueAttachmentBody};
use connections::gitea::{CreateCurrentUserRepo, IssueCreateIssue, IssueCreateIssueAttachment, IssueListIssues, RepoGetArchive};
use toolwire::{Approval, File};

toolwire::include_connections!();

const OWNER: &str = "tester-of-things";

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let session = connections::registry().configure("gitea", |gitea| gitea.approval(Approval::never())).build()?.session("test");

    let options = CreateRepoOption { auto_init: Some(true), readme: Some("Default".into()), ..CreateRepoOption::new("demo") };
    let repository = session.run(CreateCurrentUserRepo { body: Some(options) }).await?;
    assert_eq!((repository.status, repository.body.full_name.as_deref()), (201, Some("tester-of-things/demo")));
    for number in 1..=120 {
        let body = Some(CreateIssueOption::new(format!("Issue {number}")));
        let issue = session.run(IssueCreateIssue { body, ..IssueCreateIssue::new(OWNER, "demo") }).await?;
        assert_eq!(issue.body.number, Some(number));
    }

    let body = IssueCreateIssueAttachmentBody { attachment: File::new([0, 159, 146, 150]).with_filename("log.zip") };
    let attachment = session.run(IssueCreateIssueAttachment::new(OWNER, "demo", 1, body)).await?.body;
    println!("{} has {} bytes", attachment.name.unwrap(), attachment.size.unwrap());

    let length = session.download(RepoGetArchive::new(OWNER, "demo", "main.zip")).await?.body.save("demo.zip").await?;
    assert!(length > 100 && std::fs::read("demo.zip")?.starts_with(b"PK"));
    std::fs::File::options().write(true).open("demo.zip")?.set_len(40 << 20)?;
    let body = IssueCreateIssueAttachmentBody { attachment: File::from_path("demo.zip") };
    let attachment = session.run(IssueCreateIssueAttachment::new(OWNER, "demo", 1, body)).await?.body;
    assert_eq!((attachment.name.as_deref(), attachment.size), (Some("demo.zip"), Some(40 << 20)));

    let (mut issues, mut numbers) = (session.items(IssueListIssues::new(OWNER, "demo")), Vec::new());
    while let Some(issue) = issues.next().await {
        numbers.extend(issue?.number);
    }
    numbers.sort();
    assert_eq!(numbers, (1..=120).collect::<Vec<_>>());

    let mut pages = session.pages(IssueListIssues { limit: Some(50), ..IssueListIssues::new(OWNER, "demo") });
    while let Some(page) = pages.next().await {
        println!("a page of {}", page?.body.len());
    }
    Ok(())
}
