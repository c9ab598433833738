ferry_headers += [
  'bridge/http/ferry-http.h',
  'bridge/http/ferry-http-client.h',
  'bridge/http/ferry-http-error.h',
  'bridge/http/ferry-http-event.h',
  'bridge/http/ferry-http-request.h',
  'bridge/http/ferry-http-response.h',
]
