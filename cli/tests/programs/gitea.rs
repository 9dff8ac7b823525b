//! An agent that creates a repository, opens issues, uploads an attachment and pages through the issues.
#![deny(warnings)]

use connections::gitea::types::{CreateIssueOption, CreateRepoOption, IssueCreateIssueAttachmentBody};
use connections::gitea::{CreateCurrentUserRepo, IssueCreateIssue, IssueCreateIssueAttachment, IssueListIssues};
use toolwire::File;

toolwire::include_connections!();

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let session = connections::registry().build()?.session("test");

    let repository = session.run(CreateCurrentUserRepo { body: Some(CreateRepoOption::new("demo")) }).await?;
    assert_eq!((repository.status, repository.body.full_name.as_deref()), (201, Some("tester/demo")));
    for number in 1..=120 {
        let body = Some(CreateIssueOption::new(format!("Issue {number}")));
        let issue = session.run(IssueCreateIssue { body, ..IssueCreateIssue::new("tester", "demo") }).await?;
        assert_eq!(issue.body.number, Some(number));
    }

    let body = IssueCreateIssueAttachmentBody { attachment: File::new([0, 159, 146, 150]).with_filename("log.zip") };
    let attachment = session.run(IssueCreateIssueAttachment::new("tester", "demo", 1, body)).await?.body;
    println!("{} has {} bytes", attachment.name.unwrap(), attachment.size.unwrap());

    let (mut issues, mut numbers) = (session.items(IssueListIssues::new("tester", "demo")), Vec::new());
    while let Some(issue) = issues.next().await {
        numbers.extend(issue?.number);
    }
    numbers.sort();
    assert_eq!(numbers, (1..=120).collect::<Vec<_>>());

    let mut pages = session.pages(IssueListIssues { limit: Some(50), ..IssueListIssues::new("tester", "demo") });
    while let Some(page) = pages.next().await {
        println!("a page of {}", page?.body.len());
    }
    Ok(())
}
