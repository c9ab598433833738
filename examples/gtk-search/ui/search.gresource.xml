<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/org/example/FerrySearch">
    <file>chart-card.ui</file>
    <file>grant-dialog.ui</file>
    <file>harbours-page.ui</file>
    <file>live-card.ui</file>
    <file>plugin-row.ui</file>
    <file>search-page.ui</file>
    <file>sign-in-window.ui</file>
    <file>style.css</file>
    <file>window.ui</file>
  </gresource>
</gresources>
