openapi: 3.1.0
info: { title: Payments, version: "1" }
paths:
  /refunds:
    post:
      operationId: refund
      summary: Refund an order
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [order, amount]
              properties:
                order: { type: string }
                amount: { type: integer, minimum: 1 }
      responses:
        "200":
          description: What was done.
          content:
            application/json:
              schema: { type: string }
