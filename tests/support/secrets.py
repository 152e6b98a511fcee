"""Made-up secrets, and the places where people have them."""

import string

from hypothesis import strategies as st

IN_URLS = {
    "password": "http://me:{secret}@{host}/simple",
    "user": "http://{secret}@{host}/simple",
    "marked-path": "http://{host}/t/{secret}/simple",
    "path": "http://{host}/x/{secret}/simple",
    "query": "http://{host}/simple?private_token={secret}",
    "unknown-query": "http://{host}/simple?a=1&pw={secret}",
    "signed": "http://{host}/simple?X-Amz-Expires=60&X-Amz-Signature={secret}",
    "fragment": "http://{host}/simple#access_token={secret}",
}
IN_LOGS = {
    "issued": "hf_{secret}abcdefgh",
    "variable": "WANDB_API_KEY={secret}",
    "keyword": 'login(token="{secret}")',
    "dict": "{{'hub_token': '{secret}'}}",
    "escaped": '{{\\"password\\": \\"{secret}\\"}}',
    "yaml": "client_secret: {secret}",
    "environ": 'os.environ["HF_TOKEN"] = "{secret}"',
    "flag": "train.py --hf-token {secret} --lr 1",
    "flag-equals": "train.py --db_password={secret}",
    "arguments": "['train.py', '--aws_secret_access_key', '{secret}']",
    "json-arguments": '["train.py", "--api-key", "{secret}"]',
    "continued": "train.py --hf_token \\\n    {secret}",
    "yaml-arguments": "args:\n- --hub-token\n- {secret}",
    "longer-name": "HF_TOKEN_WRITE={secret}",
    "like-a-models": "backend_token={secret} new_token={secret}",
    "docker": "docker login -u me -p {secret} {host}",
    "curl": "curl -u me:{secret} {host}",
    "bearer": "Authorization: Bearer {secret}",
    "basic": "{{'Authorization': 'Basic {secret}'}}",
    "proxy": "cannot reach me:{secret}@proxy.example:3128",
    "requests": "Max retries exceeded with url: /t/{secret}/simple/left/",
    "requests-query": "Max retries exceeded with url: /left.whl?sv=2024&sig={secret}",
    "key": "-----BEGIN PRIVATE KEY-----\n{secret}\n-----END PRIVATE KEY-----",
}


def secrets():
    """Of 16 to 40 letters and digits, mixed as chance mixes them."""

    def draw(random):
        alphabets = [string.ascii_uppercase, string.ascii_lowercase, string.digits] * 14
        return "".join(random.choice(alphabet) for alphabet in alphabets[: random.randint(16, 40)])

    return st.randoms(use_true_random=True).map(draw)
