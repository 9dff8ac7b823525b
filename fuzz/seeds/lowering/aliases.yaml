openapi: 3.2.0
paths:
  /a: &a
    additionalOperations:
      COPY:
        parameters:
          - {name: q, in: querystring, content: {text/plain: {schema: &s {type: string}}}}
  /b:
    <<: *a
