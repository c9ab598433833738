<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/org/ferry/host/template">
    <file>meson.build.in</file>
    <file>plugin.c</file>
    <file>plugin.js</file>
    <file>plugin.plugin.in</file>
    <file>plugin.py</file>
    <file>plugin.vala</file>
    <file>vala.build.in</file>
  </gresource>
</gresources>
