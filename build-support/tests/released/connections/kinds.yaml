openapi: 3.0.3
info: { title: Kinds, version: "1" }
servers: [{ url: "https://api.example.com" }]
security: [{ key: [] }]
paths:
  /orgs/{org}/shelves/{shelf}/books/{bookId}:
    parameters:
      - { name: bookId, in: path, required: true, schema: { type: integer } }
      - { name: shelf, in: path, required: true, schema: { type: string } }
      - { name: org, in: path, required: true, schema: { type: string } }
      - { name: X-Team, in: header, schema: { type: string } }
      - { name: api_key, in: query, schema: { type: string } }
    get:
      operationId: books/get
      parameters:
        - { name: shelf, in: query, schema: { type: boolean } }
        - { name: X-Trace, in: header, schema: { type: string } }
        - { name: theme, in: cookie, schema: { type: string } }
      responses:
        "200": { $ref: "#/components/responses/Book" }
    put:
      operationId: books/put
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/book" } } }
      responses:
        "200": { $ref: "#/components/responses/Book" }
        "201": { description: Made., content: { application/json: { schema: { properties: { id: { type: integer } } } } } }
        "204": { description: Unchanged. }
        "207": { description: In part., content: { text/plain: {} } }
    delete:
      responses: { "204": { description: Gone. } }
  /books:
    get:
      operationId: listBooks
      parameters:
        - { name: order, in: query, schema: { type: string, enum: ["+1", "-1", "*", 2nd, by-year, by_year, unlisted] } }
        - { name: type, in: query, explode: false, schema: { type: array, items: { type: string } } }
        - { name: self, in: query, schema: { type: number } }
        - { name: pageSize, in: query, schema: { type: integer } }
        - { name: page_size, in: query, schema: { type: integer, nullable: true } }
      responses:
        "200":
          description: The books.
          content: { application/json: { schema: { type: array, items: { $ref: "#/components/schemas/book" } } } }
  /covers:
    servers: [{ url: "https://{region}.example.com/v2", variables: { region: { default: eu } } }]
    post:
      operationId: uploadCover
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema:
              type: object
              required: [image]
              properties: { image: { type: string, format: binary }, caption: { type: string } }
      responses: { "200": { description: The thumbnail., content: { image/png: {} } } }
  /media:
    post:
      operationId: old/name
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [key]
              properties:
                key: { oneOf: [{ type: string }, { type: integer }] }
                media: { $ref: "#/components/schemas/Media" }
      responses: { "200": { description: Undescribed. } }
  /everything:
    get:
      operationId: everything
      responses:
        "200": { description: It., content: { application/json: { schema: { $ref: "#/components/schemas/Everything" } } } }
components:
  securitySchemes:
    key: { type: apiKey, in: query, name: api_key }
  responses:
    Book: { description: The book., content: { application/json: { schema: { $ref: "#/components/schemas/book" } } } }
  schemas:
    book:
      type: object
      required: [id, title]
      properties:
        id: { type: integer, readOnly: true }
        title: { type: string }
        subtitle: { type: string, nullable: true }
        state: { type: string, enum: [draft, in-print] }
    Media:
      oneOf: [{ $ref: "#/components/schemas/Film" }, { $ref: "#/components/schemas/Song" }]
      discriminator: { propertyName: kind }
    Film: { type: object, required: [kind], properties: { kind: { type: string }, minutes: { type: number } } }
    Song: { type: object, required: [kind], properties: { kind: { type: string }, live: { type: boolean } } }
    Node: { type: object, properties: { next: { $ref: "#/components/schemas/Node" } } }
    Tree: { type: array, items: { $ref: "#/components/schemas/Tree" } }
    Id: { type: string }
    Box: { type: object, properties: { width: { type: number } } }
    Crate: { type: object, properties: { width: { type: number } } }
    Everything:
      type: object
      required: [id, note]
      additionalProperties: { type: integer }
      properties:
        id: { $ref: "#/components/schemas/Id" }
        note: { type: string, nullable: true }
        anything: {}
        created: { type: string, format: date-time }
        counts: { type: object, additionalProperties: { type: integer, format: int32 } }
        node: { $ref: "#/components/schemas/Node" }
        tree: { $ref: "#/components/schemas/Tree" }
        box: { $ref: "#/components/schemas/Box" }
        crate: { $ref: "#/components/schemas/Crate" }
        extended:
          allOf: [{ $ref: "#/components/schemas/Film" }, { properties: { studio: { type: string } } }]
        widened:
          properties: { name: { type: string } }
          oneOf: [{ properties: { left: { type: integer } } }, { properties: { right: { type: boolean } } }]
        mixed:
          anyOf:
            - { type: boolean }
            - { type: number }
            - { type: string, enum: [auto] }
            - { type: array, items: { type: integer } }
            - { type: array, items: { type: array, items: { type: string } } }
            - { type: object, properties: { first: { type: string } } }
            - { type: object, title: Titled, properties: { second: { type: string } } }
