#[toolwire::connection(
    spec_inline = r#"
openapi: 3.1.0
info: { title: Notes, version: "1" }
servers: [{ url: "https://notes.example.com" }]
paths:
  /users/{user}/notes:
    post:
      operationId: addNote
      summary: Add a note
      requestBody:
        required: true
        content:
          application/json:
            schema: { type: object, required: [text], properties: { text: { type: string } } }
      responses: { "200": { description: It is saved. } }
"#,
    description = "The user's notes.",
    approval = toolwire::Approval::writes(),
    provided_arguments(user = |context| context.user().map(|user| user.id().to_owned())),
)]
mod notes {}
