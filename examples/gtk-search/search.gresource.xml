<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/org/example/FerrySearch">
    <file>search-window.ui</file>
    <file>style.css</file>
  </gresource>
</gresources>
