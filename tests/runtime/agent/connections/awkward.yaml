openapi: 3.1.0
info: { title: Awkward, version: "1" }
servers: [{ url: "https://api.example.com" }]
paths:
  /orgs/{org}/books/{bookId}:
    parameters:
      - { name: org, in: path, required: true, description: Owning organisation, schema: { type: string } }
      - { name: bookId, in: path, required: true, schema: { type: integer } }
      - { name: X-Tenant, in: header, schema: { type: string } }
    get:
      operationId: books/get
      summary: Get a book
      description: |
        Hostile text: */ "# \ {} <script> [link] #[doc]

        ```
        panic!("this must not run as a doctest");
        ```

            compile_error!("nor this");

        -     compile_error!("nor this");
      responses:
        200: &book
          description: The book.
          content: { application/json: { schema: { $ref: "#/components/schemas/Book" } } }
    patch:
      operationId: books/update
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                title: { type: string }
                subtitle: { type: [string, "null"] }
                owner: { type: string }
      responses: { 200: *book }
  /books:
    get:
      operationId: listBooks
      parameters:
        - { name: order, in: query, schema: { type: string, enum: ["+year", "-year", year, "*", /] } }
        - { name: "match[year]", in: query, schema: { type: integer, minimum: 1450 } }
        - { name: $top, in: query, schema: { type: integer } }
        - { name: type, in: query, schema: { type: array, items: { type: string } } }
        - { name: self, in: query, schema: { type: boolean } }
      responses:
        200:
          description: The books.
          content: { application/json: { schema: { type: array, items: { $ref: "#/components/schemas/Book" } } } }
  /media:
    post:
      operationId: addMedia
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/Media" } } }
      responses:
        200: { description: It., content: { application/json: { schema: { $ref: "#/components/schemas/Media" } } } }
  /export:
    post:
      operationId: export
      responses:
        200: { description: done, content: { application/json: { schema: { type: array, items: { type: string } } } } }
        202:
          description: queued
          content: { application/json: { schema: { type: object, properties: { job: { type: string } } } } }
        204: { description: nothing }
        429: { description: wait, content: { text/plain: { schema: { type: string } } } }
        default: { description: other }
  /lookup:
    post:
      operationId: lookup
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                code: { anyOf: [{ type: string, pattern: "^[0-9]{13}$" }, { type: string, maxLength: 20 }] }
                id: { oneOf: [{ type: string }, { type: integer }] }
      responses: { 204: { description: found } }
  /cover:
    put:
      operationId: uploadCover
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema:
              type: object
              required: [file]
              properties: { file: { type: string, format: binary }, note: { type: string } }
      responses: { 200: { description: It., content: { image/png: {} } } }
  /shelves:
    post:
      operationId: addShelf
      parameters: [{ name: ref, in: query, required: true, schema: { type: string } }]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [name]
              properties:
                name: { type: string }
                width: { type: number }
                books: { type: array, items: { $ref: "#/components/schemas/Book" } }
      responses:
        201: &receipt
          description: Its receipt.
          content: { application/json: { schema: { required: [receipt], properties: { receipt: { type: string } } } } }
    delete:
      operationId: takeEveryShelfOfEveryRoomOfTheLibraryAwayAtOnceForGood
      responses: { 200: *receipt }
  /names:
    get:
      operationId: old/name
      responses:
        200: { description: Them., content: { application/json: { schema: { $ref: "#/components/schemas/Names" } } } }
  /string: { get: { operationId: String, responses: { 200: { description: It., content: { text/plain: {} } } } } }
  /option: { get: { operationId: Option, parameters: [{ name: None, in: query, schema: { type: string } }] } }
  /case1: { get: { operationId: stock.count } }
  /case2: { get: { operationId: stock/count } }
  /case3: { get: { operationId: StockCount } }
  /2fa: { get: { operationId: 2fa } }
components:
  schemas:
    Book:
      type: object
      required: [id, title, subtitle]
      properties:
        id: { type: integer, readOnly: true }
        title: { type: string }
        subtitle: { type: [string, "null"] }
        state: { type: string, enum: [open, closed] }
        sequel: { $ref: "#/components/schemas/Book" }
        tags: { type: object, additionalProperties: { type: integer } }
    Media:
      type: object
      required: [kind]
      properties: { kind: { type: string } }
      discriminator: { propertyName: kind, mapping: { film: "#/components/schemas/Film" } }
    Film:
      allOf:
        - $ref: "#/components/schemas/Media"
        - { type: object, properties: { minutes: { type: integer } } }
    Names:
      type: object
      properties:
        fooBar: { $ref: "#/components/schemas/Option" }
        foo_bar: { $ref: "#/components/schemas/Result" }
        FOO-BAR: { $ref: "#/components/schemas/Self" }
        "+1": { $ref: "#/components/schemas/Box" }
        "-1": { $ref: "#/components/schemas/Vec" }
        "": { $ref: "#/components/schemas/Some" }
        名前: { $ref: "#/components/schemas/Tree" }
        crate: { $ref: "#/components/schemas/Default" }
        async: { type: string, enum: ["", Unlisted, "1", "a b", A_B, "\"", "\u202e"] }
        value: { type: string }
        fields: { type: string }
        additional_properties: { type: string }
      required: [value, fields]
      additionalProperties: { type: boolean }
    Option: { type: object, properties: { none: { type: string } } }
    Result: { type: object, properties: { ok: { $ref: "#/components/schemas/Result" } } }
    Self: { type: object, additionalProperties: false }
    Box: { type: string, enum: [Box] }
    Vec: { type: array, items: { type: string } }
    Some: { type: string }
    Default: { type: object, properties: { clone: { type: boolean } } }
    Tree: { type: array, items: { $ref: "#/components/schemas/Tree" } }
