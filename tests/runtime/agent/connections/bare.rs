#[toolwire::connection(
    spec_inline = r##"
openapi: 3.0.3
servers: [{ url: "https://api.example.com" }]
paths:
  /user:
    get:
      operationId: getUser
      responses:
        200:
          content:
            application/json:
              example: { user: { name: 5 } }
              schema:
                required: [user]
                properties:
                  user: { items: { anyOf: [{ type: object, required: [name], properties: { name: { type: string } } }] } }
                  tree: { $ref: "#/components/schemas/Tree" }
components: { schemas: { Tree: { items: { $ref: "#/components/schemas/Tree" } } } }
"##,
    description = "A document that writes a union as `items` without `type`, as Slack's does.",
)]
mod bare {}
