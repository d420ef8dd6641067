"""The patterns that recognise a secret in a text. The last group that matches is the secret.

Each pattern is bounded, or cannot restart inside what it has read, so that no text makes it slow.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from pytest_flowmap.model.regexes import lazy_regex


class Shape(NamedTuple):
    """A secret that is recognised by its form, without a name before it."""

    hints: tuple[str, ...]
    """Every match contains one of these, in lower case. Most texts have none, and are never searched."""
    pattern: re.Pattern[str]
    is_ordinary: Callable[[re.Match[str]], bool] | None = None
    """Rules out a match by what is before it, where a regex cannot look."""


class NamedShape(NamedTuple):
    """A value that is a secret if the name before it is a secret's name."""

    name: re.Pattern[str]
    value: re.Pattern[str]


def _shape(hints: str, pattern: str, is_ordinary: Callable[[re.Match[str]], bool] | None = None) -> Shape:
    return Shape(tuple(hints.split("|")), lazy_regex(pattern, re.IGNORECASE), is_ordinary)


def _named(name: str, value: str) -> NamedShape:
    return NamedShape(lazy_regex(name), lazy_regex(value))


_NAME = r"(?<![\w.$-])(?P<name>[\w.$-]++)"
# In `"Password:","tooltip"`, the quote after the colon ends a label, and does not start a value.
_IN_QUOTES = (
    r"""(?:(?:"{3}|'{3})\s*((?:(?!"{3}|'{3})[\s\S])+)|(?<=\s)`([^`]+)"""
    r"""|\\"([^"\\]+)|"(?![,:}\]]+\s*")((?:[^"\\]|\\.)+)|''(\w[^'\s]*)(?='')|'((?:[^']|'')+))"""
)
# A value without quotes. It may contain `;`, `&` or `,`, unless what follows shows that it has ended.
_BARE = (
    r"""((?![\[{=]|[|>][+-]?\s|\\?["']|/\*)"""
    r"""(?:[^\s;&,)}"'`\\]|\\(?!["n])|[;&,)}`](?=\w)(?![\w.-]+[=:]))+)"""
)
_VALUE = f"(?:N?{_IN_QUOTES}|{_BARE})"
_VARIABLE = r"(\$\{[\w.]+\})"
_AUTH_SCHEME = r"(?:(?i:basic|bearer|digest|token|negotiate|ntlm)\s+)?+"
_AUTHORIZATION = r"(?P<name>(?i:authorization))"
# Code may put a value on the next line: after a backslash, or as a string that is not itself a key.
_TO_THE_VALUE = r"""[ \t]*+(?:\\\r?\n\s*+|(?://[^\n]*+)?\s++(?=["'`](?![^"'`\n]*+["'`]\s*:)))?"""

_IS = r"""(?:(?: as [\w:()?*]+)?\\?["']?\]?\s*(?::=|=>|=+)|\\?["']\s*:|[ \t]*:(?=[\s"']))"""
# pwd = X, "pwd": "X", pwd: X, pwd => 'X', PWD={X}, options["pwd"] = X, $pwd as xs:string := "X"
ASSIGNMENT = lazy_regex(_NAME + _IS + _TO_THE_VALUE)
_ASSIGNED = lazy_regex(rf"(?<==)\{{((?:[^}}]|\}}\}})+)|{_AUTH_SCHEME}(?:{_VARIABLE}|{_VALUE})")
_SETTER = r"(?i:set|put|with|entry|header|property|append)\(\s*(?:[\w$]+,\s*)?"

NAMED_SHAPES = (
    # An authorization may have any scheme and any number of parts, so it runs to the end of its string or
    # line.
    _named(rf"'[\w-]*?{_AUTHORIZATION}[ \t]*[:=][ \t]*", _AUTH_SCHEME + r"([^'\n]+)"),
    _named(rf'"[\w-]*?{_AUTHORIZATION}[ \t]*[:=][ \t]*', _AUTH_SCHEME + r'((?:[^"\\\n]|\\"(?![\s,}\]]))+)'),
    _named(
        rf"""(?<![\w"'-])[\w-]*?{_AUTHORIZATION}[ \t]*[:=][ \t]*""",
        _AUTH_SCHEME + r"""(\w[\w-]*[ \t]+[^\s"'`=](?:[^\r\n"'`]|(?<==)"[^"\n]*")*)""",
    ),
    # setHeader("X-Api-Key", "X"), map:put($map, "password", "X"), put("%%password%%", "X")
    _named(rf"""{_SETTER}["']%*{_NAME}%*["']\s*,\s*""", _IN_QUOTES),
    # args = ["-password", "X"]
    _named(r"""["'](?P<name>--?[\w-]++)["']\s*,\s*(?=["'][^-])""", _IN_QUOTES),
    # Gradle's password "X", as a statement of its own.
    _named(rf'(?m)(?:^|[{{;])[ \t]*{_NAME} +(?=")', r'(?m:"([^"\n]+)(?="[ \t]*(?:[;}]|\r?$)))'),
    # Server=h;Password=two words;
    _named(rf";[ \t]*{_NAME}=", r"""(?![{"'])([^;\n"`]+)(?=;|\Z)"""),
    NamedShape(ASSIGNMENT, _ASSIGNED),
    # -H "X-Api-Key:X", or `password:X` on a line of its own
    _named(rf"""(?m)(?:^[ \t]*|(?:-H|--header) ["']?){_NAME}:(?=\S)""", _AUTH_SCHEME + _BARE),
    # In YAML, the value takes the rest of its line.
    _named(rf"(?m)^[ \t]*{_NAME}: +", _AUTH_SCHEME + r"(?m:(\w[^\n\"'(]*[^\s,])\r?$)"),
    # A YAML value may also be on the following lines, unless those are keys.
    _named(
        rf"{_NAME}[ \t]*[:=][ \t]*(?:[|>][+-]?)?\r?\n[ \t]+",
        r"(?m:(\w[^\s:]*(?:\r?\n[ \t]+[^\s:]+(?=\r?$))*)\r?$)",
    ),
    # pwd=[X]
    _named(rf"{_NAME}=\[", r"""([^\s\]"',]+)(?=\])"""),
    # --password X
    _named(r"(?<!\S)(?P<name>--?[\w-]++)\s++(?:\\\s++)?+(?!-)", f"{_VARIABLE}|{_VALUE}"),
    # PASSWORD 'X', setPassword("X")
    _named(rf"{_NAME}\s++(?=')", r"'((?:[^']|'')+)(?=')"),
    # PASSWORD $$X$$, but not the two parameters in `$$password $$folder $$day`
    _named(rf"(?!\$){_NAME}\s++(?=\$\$)", r"\$\$([^$]+)(?=\$\$)"),
    _named(rf"\belement {_NAME}\s*\{{\s*", _IN_QUOTES),
    _named(r"""\b(?P<name>(?:set|with)[A-Z]\w*+)\(\s*""", _IN_QUOTES),
    # <password>X</password>
    _named(
        r"<(?P<name>[\w.:-]++)(?:\s[^<>]{0,200})?(?<!/)>\s*(?:<!\[CDATA\[)?",
        r"([^<\s][^<]*?)(?=(?:\]\]>)?\s{0,80}</)",
    ),
    # A name and a value side by side, in XML or in JSON that is inside a text.
    _named(r"<name>(?P<name>[^<]++)</name>\s*<value>", r"([^<]+)"),
    _named(
        rf"""\b(?:name|key)\\?"?\s*[=:]\s*\\?["']{_NAME}\\?["'][\s,]*\\?"?value\\?"?\s*[=:]\s*""", _IN_QUOTES
    ),
)

# Digits after the colon are a port, not a password: `hdfs://host:8020/x@cluster` is an ordinary Atlas name.
_PORT = r"\d+->|\d{1,5}(?:[/;?,]|@[\w.:-]++(?!/))|[${][\w${}]{1,40}/"
# In an HDFS address, anything that starts with a digit is a port, even if a rule has lost the `/` after it.
_AFTER_THE_SCHEME = r"://(?!(?<=hdfs://)[^\s/:@]*+:\d)"
_SAME_COMMAND = r"\b(?:[^\n|;]|(?<=\\)\n|(?<=\\\r)\n){0,300}?\s"
# A password may contain `@` and `/`, and so may the path. It ends at the `@` most likely to precede a host.
_HOST_END = r"""(?::\d+)?(?![^\s/?;,"'`)])"""
_PASSWORD = "|".join(
    rf"""[^\s"`]{{1,256}}?(?={end})"""
    for end in (
        r"@[\w-]+(?:\.[\w-]+)+(?::\d+)?(?:/|(?![^\s?;,\"'`)])(?![^\s\"`/]*@))",
        rf"@[\w.\[\]${{}}-]+{_HOST_END}(?![^\s\"`/]*@)(?![^\s\"`@]*@[\w.:-]+/)",
        r"@(?![^\s/\"`]*@)",
    )
)
# Do not take a bucket for a user where the colon is Atlas's syntax: the next verb (`s3://a@","replace:`), the
# verb's next operand (`s3://a@~:`), or the outputs in a process's name (`s3://a@cl1->:`).
_USER = r"""(?:(?!",\\?"replace[~:])[^\s/:\[])*+(?<!@~)(?<!->)"""
# In Atlas's `replace:s3://old:s3://new`, a second address follows the colon.
LOGIN = lazy_regex(
    rf"{_AFTER_THE_SCHEME}{_USER}:(?!{_PORT}|[/\\]|[a-z]\w{{1,6}}://)({_PASSWORD})", re.IGNORECASE
)
"""Matches from the `://` of an address to the end of its password."""
_TAKE_DASH_P = "sshpass|beeline|pmcmd|runajobcli"
_ORACLE_TOOLS = "sqlplus|sqlldr|expdp|impdp"
# With nothing around it, `svc/X@ORCL` must differ from `uploads/ann@acme.com` and from `HR/EMP2@LINK`.
_ORACLE_USER = r"""(?<![^\s="'`])[a-z]\w{0,127}+/"""
_HAS_A_SMALL_LETTER = r"(?-i:(?=[^\s/@]{0,128}[a-z]))"
_ORACLE_DATABASE = r"""(?:(?-i:[A-Z][A-Z\d_.]++)|//[\w.-]++[:/][\w./]++|[\w.-]++:\d++/[\w.]++)(?![^\s"'`;])"""
_UNLIKE_A_NAME = lazy_regex(r"[\d!#%&*+?^~]")
LOGIN_NAME = lazy_regex(r"login|logon|user_?id|dsn|conn")
"""Occurs in a name such as `$$ora_login` or `src_connect_string`, once that is in lower case."""
_NAMES_A_LOGIN = lazy_regex(rf"""(?:{LOGIN_NAME.pattern})[\w.]*+(?: string)?[\s"'=:(]+\Z""", re.IGNORECASE)
# `scott[hr]` logs in as a proxy for another user.
_USER_AND_PASSWORD = r"""[\s"']*+[A-Za-z][\w$#]{0,127}+(?:\[[\w$#]{1,128}+\])?/([^\s/@]{1,128})"""
ORACLE_LOGIN = lazy_regex(rf"{_USER_AND_PASSWORD}@[\w/($]")
"""The start of a setting that is named like a login. There it cannot be a table behind a link."""
LOCAL_LOGIN = lazy_regex(rf"""{_USER_AND_PASSWORD}(?<!["'])["']?(?i: as sys\w+)?\s*\Z""")
"""A login without a database. It looks like a path, so the name must end in `LOCAL_LOGIN_NAME`."""
LOCAL_LOGIN_NAME = ("login", "logon", "userid", "user_id")
# A folder's name may have a space or an `=`. A script's name has a dot, and an option a dash before it.
_START_OF_A_FOLDER = lazy_regex(r"/[\w-]+(?: \w[\w-]*)*[ =]\Z")
_LOOKED_BACK = 100

# RabbitMQ has routing keys too. Those are words that say where a message goes, and must stay readable.
_KINDS_OF_PAGER_KEY = ("routing", "integration", "service")
PAGER_KEY_NAME = lazy_regex(rf"(?:{'|'.join(_KINDS_OF_PAGER_KEY)})[_-]?key")
PAGER_KEY = lazy_regex(r"(?=[A-Za-z]{0,64}\d)[A-Za-z\d]{16,}+(?![\w.-])")

# A short plain word is a user's name, and so is one that the path repeats. Azure has a container there.
_TOKEN_AS_A_USER = (
    r"\bhttps?://(?:(\w{20,})|(?=[\w-]{0,256}\d)(?=[\w-]{0,256}[a-z])([\w-]{6,}+)"
    r"(?!@[\w.-]++/\2(?![\w-])|@\w++\.(?:dfs|blob)\.))(?=@|:x-oauth-basic@|:@)"
)


def _is_no_oracle_login(match: re.Match[str]) -> bool:
    """Whether `a/b@C` is rather a table behind a link, or a path on a cluster."""
    user, password = match[0].partition("/")[0], match[1]
    has_a_host = not {"/", ":"}.isdisjoint(match[0].rpartition("@")[2])
    before = match.string[max(match.start() - _LOOKED_BACK, 0) : match.start()]
    if has_a_host or _UNLIKE_A_NAME.search(password):
        return False
    if _START_OF_A_FOLDER.search(before):
        return True
    # A schema and its table are usually written in the same style.
    return not (_NAMES_A_LOGIN.search(before) or (user.islower() and not password.islower()))


LOGINS = (
    # Before an address's host: user:X@host, where the user may be `name@server`; or a token alone.
    Shape(("@",), LOGIN),
    _shape("@", _TOKEN_AS_A_USER),
    # A password of several words.
    _shape("@", r"://[\w.-]{1,128}:((?!\d)[^\s/@]{1,64}+(?: [^\s/@]{1,64}+){1,4})@[\w.-]++(?:[:/]|\Z)"),
    # Oracle's user/X@database, with nothing around it.
    _shape(
        "@",
        rf"{_ORACLE_USER}({_HAS_A_SMALL_LETTER}[^\s/@]{{1,128}}+)@{_ORACLE_DATABASE}",
        _is_no_oracle_login,
    ),
)
"""A text can have one of these only if it has both an `@` and a `/`."""
SHAPES = (
    _shape("bearer", r"(?<!/)\bBearer\s+([\w.~+/=-]{6,})"),
    _shape("cookie:", r"""\bCookie:[ \t]*([\w.-]+=[^\n"']+)"""),
    # In an address's query. A short `key` or `code` is an ordinary parameter.
    _shape("sig", r"""[?&](?:sig|signature|x-\w+-signature)=([^\s&"'`]+)"""),
    _shape("key=|code=", r"""[?&](?:key|code)=([^\s&"'`]{8,})"""),
    # In an address's path.
    _shape("hook", r"(?:hooks\.slack\.com/\w+/|/IncomingWebhook/|/api/webhooks/)([\w/-]+)"),
    _shape("/bot", r"/bot\d+:([\w-]+)"),
    # user:X@host with escaped separators: inside a JSON text, and inside a URL's query.
    _shape(":\\/\\/", r""":\\/\\/[\w.-]{1,128}:([^\s"@\\]{1,256})@"""),
    _shape("%40", r"""%3A%2F%2F[\w.-]{1,128}%3A((?:(?!%40|%2F)[^\s&"']){1,256})%40"""),
    # A Hive process has its address in its name, without any `/`. Only AWS's key id shows a login there.
    _shape(":akia|:asia", r"\bs3[an]?:a[ks]ia[a-z\d]{16}:([^\s:@]{1,256})@"),
    _shape("@tcp(", r":([^\s:]{1,256})@tcp\("),
    # Oracle's user/X@database.
    _shape("oracle:", r"\bjdbc:oracle:\w+:[^\s/@][^\s/:]{0,128}/(\S{1,256})(?=@)"),
    _shape(
        _ORACLE_TOOLS,
        rf"\b(?:{_ORACLE_TOOLS})\s+(?:-\w+\s+)*[^\s/@]{{1,128}}/(\S{{1,256}}(?=@)|[^\s/@]++(?!\S))",
    ),
    _shape("conn |connect ", r"\bconn(?:ect)? +\w+/(\S{1,256})(?=@)"),
    # In a .netrc file, and in a query that is itself encoded.
    _shape("password", r"\blogin\s+\S{1,128}\s+password\s+(?!(?:is|was|and|for)\s)(\S+)"),
    _shape("%3d", r"""(?:password|pwd|secret|token)%3D((?:(?!%26|%3B)[^\s&"'])+)"""),
    _shape("password", r'(?-i:\bPASSWORD) +"([^"]+)'),
    _shape("identified", rf"\bidentified\s+by\s+(?!(?:the|an?|its|their)\s){_VALUE}"),
    # Options that are a password only for these commands.
    _shape(
        "curl|lftp",
        rf"""\b(?:curl|lftp){_SAME_COMMAND}(?:-u|--user)[ =]?["']?[^\s:,]{{1,128}}[:,]([^\s"']+)""",
    ),
    _shape("connect to", rf"\bconnect to \S+ user \S+ using {_VALUE}"),
    _shape("mysql", rf"\bmysql(?:dump|import)?{_SAME_COMMAND}(?-i:-p){_VALUE}"),
    _shape(_TAKE_DASH_P, rf"\b(?:{_TAKE_DASH_P}){_SAME_COMMAND}(?-i:-p)\s+{_VALUE}"),
    _shape("/user:", rf"\bnet use{_SAME_COMMAND}/user:\S++ +(?![/*])(\S++)"),
    _shape("login(", rf"\bxdmp[:.]login\([^,()]{{1,128}},\s*{_IN_QUOTES}"),
    _shape(
        "sqlcmd|bcp |isql|zip ", rf"\b(?:sqlcmd|bcp|isql|(?<!\.)(?:un)?zip){_SAME_COMMAND}(?-i:-P)\s*{_VALUE}"
    ),
    _shape(
        "|".join(f"{kind}{gap}key" for kind in _KINDS_OF_PAGER_KEY for gap in ("", "_", "-")),
        rf"""{PAGER_KEY_NAME.pattern}[\s\\"'=:>,]{{1,20}}({PAGER_KEY.pattern})""",
    ),
    _shape("secret_access_key", r"\baws_secret_access_key[ \t]+([\w/+]+)"),
    # Secrets with a known form: a private key, a JSON Web Token, and GitHub's, Slack's and Stripe's tokens.
    _shape("private key", r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,20}-----\s*((?:[^-]|-(?!--))+)"),
    _shape("eyj", r"(?<![\w-])(?-i:(eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]*))"),
    _shape("ghp_|github_pat_|xox|sk_live_", r"(?<![\w-])((?:ghp_|github_pat_|xox[abp]-|sk_live_)[\w-]{16,})"),
)
