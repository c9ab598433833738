<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/org/ferry">
    <file>errors.js</file>
    <file>ferry.js</file>
    <file>hooks.js</file>
    <file>http.js</file>
    <file>values.js</file>
  </gresource>
</gresources>
