"""Secrets that are made up at random, and the places where real ones turn up. § marks the place."""

import base64
import random
import string

ALPHANUMERIC = string.ascii_letters + string.digits
HEX = "0123456789abcdef"


def made_up(seed, length, alphabet=ALPHANUMERIC):
    return "".join(random.Random(f"{seed} {length}").choices(alphabet, k=length))


def key_lines(seed, kind="RSA "):
    body = base64.b64encode(random.Random(seed).randbytes(200)).decode()
    marker = "-----{} " + kind + "PRIVATE" + " KEY-----"
    lines = [body[at : at + 64] for at in range(0, len(body), 64)]
    return [marker.format("BEGIN"), *lines, marker.format("END")]


# Any value here is a password, however short.
PASSWORD_PLACES = [
    "PGPASSWORD=§ psql -h db",
    "export DB_PASS='§'",
    "docker run -e MYSQL_ROOT_PASSWORD=§ mysql",
    "MYSQL_PWD=§",
    'declare -x SMTP_PASSWORD="§"',
    "CLIENT_SECRET=§",
    "API_KEY=§",
    "GITEA_TOKEN=§",
    "ENV DB_PASSWORD §",
    "  password: §",
    "spring.datasource.password=§",
    "password = §",
    "java -Djavax.net.ssl.keyStorePassword=§ -jar a.jar",
    "helm install db --set auth.rootPassword=§",
    '{"user": "ci", "password": "§"}',
    'curl -d "{\\"password\\": \\"§\\"}" https://api.invalid',
    "connect(host='db', passwd='§')",
    "os.environ['DB_PASSWORD'] = '§'",
    "'password' => '§',",
    "<password>§</password>",
    "Server=db;User Id=sa;Password=§;Encrypt=True",
    "Driver=x;Uid=sa;Pwd=§;",
    "jdbc:postgresql://db/shop?user=app&password=§&ssl=true",
    "host=db user=app password=§ dbname=shop",
    "- name: DB_PASSWORD\n  value: §",
    "machine git.invalid login ci password §",
    "ALTER ROLE app WITH PASSWORD '§';",
    "CREATE USER app IDENTIFIED BY '§';",
    "docker login -u ci --password § registry.invalid",
    "docker login -u ci -p § registry.invalid",
    "wget --http-password=§ https://files.invalid",
    "keytool -list -storepass §",
    "mysql -uroot -p§ shop",
    "mysqldump -h db \\\n  -p'§' shop",
    "Command '['mysql', '-u', 'root', '-p§']' returned non-zero exit status 1.",
    "Command '['deploy', '--password', '§']' returned non-zero exit status 1.",
    "sshpass -p § ssh db1",
    "redis-cli -h cache -a § ping",
    "mongosh -u app -p § shop",
    "sqlcmd -S db -U sa -P §",
    "ldapsearch -x -D cn=app -w § uid=bo",
    "unzip -P § a.zip",
    "smbclient //files/a -U bo%§",
    "openssl pkcs12 -in a.p12 -passin pass:§",
    "htpasswd -bc users bo §",
    "curl -sSu agent:§ https://git.invalid",
    "curl --user 'agent:§' https://git.invalid",
    "echo § | docker login -u ci --password-stdin",
    "echo '§' | sudo -S apt update",
    "psql postgres://app:§@db/shop",
    "redis://:§@cache:6379/0",
    "app:§@tcp(db:3306)/shop",
]
# A long random value here is a key.
KEY_PLACES = [
    "SECRET_KEY_BASE=§",
    "AZURE_OPENAI_KEY=§",
    "APP_KEY=base64:§=",
    "PRIVATE_KEY=0x§",
    "TOKEN_FOR_DEPLOYS=§",
    "//registry.invalid/:_authToken=§",
    "_auth=§",
    '{"auths":{"r.invalid":{"auth":"§"}}}',
    "    client-key-data: §",
    "kubectl --token § get pods",
    "aws configure set aws_secret_access_key §",
    "npm config set //registry.invalid/:_authToken §",
    "vault login §",
    "error: invalid token: §",
    "error: the API key § has expired",
    "curl -H 'X-Api-Key: §' https://api.invalid",
    "curl -H 'PRIVATE-TOKEN: §' https://git.invalid",
    "> Authorization: Basic §",
    "> Authorization: §",
    "{'Authorization': 'Bearer §'}",
    "> Cookie: theme=dark; sid=§",
    "azcopy cp 'https://a.invalid/c?sv=2022&sig=§%3D' .",
    "https://b.invalid/a?X-Amz-Signature=§",
    "https://maps.invalid/api?key=§&zoom=3",
    "git clone https://§@git.invalid/a.git",
    "AccountName=shop;AccountKey=§==;EndpointSuffix=core",
    "密码：§",
]
