openapi: 3.1.0
info: { title: Items, version: "1" }
servers: [{ url: "https://items.example.com" }]
paths:
  /shelves/{shelf}/items:
    get:
      operationId: listItems
      summary: List the items of a shelf
      parameters:
        - { name: shelf, in: path, required: true, schema: { type: string } }
        - { name: count, in: query, required: true, schema: { type: integer, minimum: 1 } }
      responses:
        200:
          description: The items.
          content: { application/json: { schema: { type: array, items: { $ref: "#/components/schemas/Item" } } } }
components:
  schemas:
    Item:
      type: object
      required: [id, name, url, open, labels]
      properties:
        id: { type: integer }
        name: { type: string }
        url: { type: string }
        open: { type: boolean }
        labels: { type: array, items: { type: string } }
