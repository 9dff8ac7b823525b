openapi: 3.1.0
servers: [{ url: "https://calendar.example.com" }]
paths:
  /events/{id}:
    parameters: [{ name: id, in: path, schema: { type: string, format: uuid } }]
    put:
      operationId: events/put
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/Event" } } }
      responses:
        200: { content: { application/json: { schema: { $ref: "#/components/schemas/Event" } } } }
        409:
          content:
            application/json:
              schema: { type: object, required: [clash], properties: { clash: { type: string, format: uuid } } }
        5XX:
          content:
            application/json:
              schema: { type: object, properties: { message: { type: string } } }
  /rooms:
    get: { operationId: rooms/list }
components:
  schemas:
    Event:
      type: object
      required: [starts]
      properties:
        starts: { type: string, format: date-time }
        ends: { type: [string, "null"], format: date-time }
        guests: { type: array, items: { type: string, format: uuid } }
