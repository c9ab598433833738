<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/org/ferry/host/template">
    <file>meson.build.in</file>
    <file>plugin.c</file>
    <file>plugin.plugin.in</file>
  </gresource>
</gresources>
