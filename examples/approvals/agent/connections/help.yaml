openapi: 3.1.0
info: { title: Help, version: "1" }
paths:
  /terms:
    get:
      operationId: terms
      summary: Read the terms for refunds
      responses:
        "200":
          description: The terms.
          content:
            application/json:
              schema: { type: string }
