#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Prints a translation of the template it is given, in which each message stands in ⟦ and ⟧."""

import re
import sys
from pathlib import Path

HEADER = r'''msgid ""
msgstr ""
"Content-Type: text/plain; charset=UTF-8\n"
"Language: xx\n"
"Plural-Forms: nplurals=2; plural=n != 1;\n"
'''

entries = Path(sys.argv[1]).read_text("utf-8").split("\n\n")[1:]
translation = HEADER

for entry in entries:
    texts = re.findall(r'(?m)^msgid(?:_plural)? "(.+)"$', entry)
    keys = ["msgstr"] if len(texts) == 1 else ["msgstr[0]", "msgstr[1]"]
    translation += "\n" + entry.partition("\nmsgstr")[0] + "\n"
    for key, text in zip(keys, texts, strict=True):
        translation += f'{key} "⟦{text}⟧"\n'

sys.stdout.buffer.write(translation.encode())
