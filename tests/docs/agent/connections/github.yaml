# Stands in for GitHub's document, with the operations that the docs call.
openapi: 3.1.0
info: { title: Issues, version: "1" }
servers: [{ url: "https://api.example.com" }]
paths:
  /repos/{owner}/{repo}/issues:
    get:
      operationId: issues/list-for-repo
      parameters: [{ name: page, in: query, schema: { type: integer } }]
      responses:
        200:
          description: The issues.
          content: { application/json: { schema: { type: array, items: { $ref: "#/components/schemas/issue" } } } }
    post:
      operationId: issues/create
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [title]
              properties: { title: { oneOf: [{ type: string }, { type: integer }] }, body: { type: string } }
  /repos/{owner}/{repo}/issues/{issue_number}:
    get:
      operationId: issues/get
      parameters:
        - { name: repo, in: path, required: true, schema: { type: string } }
        - { name: issue_number, in: path, required: true, schema: { type: integer } }
      responses:
        200:
          description: The issue.
          content: { application/json: { schema: { $ref: "#/components/schemas/issue" } } }
  /repos/{owner}/{repo}/tarball/{ref}:
    get:
      operationId: repos/download-tarball-archive
      responses: { 200: { description: The archive. } }
  /repos/{owner}/{repo}/releases/{release_id}/assets:
    post:
      operationId: repos/upload-release-asset
      parameters:
        - { name: release_id, in: path, required: true, schema: { type: integer } }
        - { name: name, in: query, required: true, schema: { type: string } }
      requestBody: { content: { application/octet-stream: { schema: { type: string, format: binary } } } }
components:
  schemas:
    issue: { type: object, required: [title], properties: { title: { type: string } } }
