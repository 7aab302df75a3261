"""Made-up requests to a shop, with the same meanings in several languages."""

import random

# For each language: the frames, the endings, and the things of each class.
PHRASES = {
    "en": (
        "Please help me with {a} and {b} {c}.|I have a question about {a} and also {b} {c}.|Can you check {a} {c}?",
        "today|this week|before Friday|as soon as possible|once more|tomorrow morning",
        "my refund|the money that you owe me|my repayment|the wrong charge",
        "my parcel|the late delivery|the courier|my lost shipment",
        "my password|the login|my locked account|the security code",
    ),
    "de": (
        "Bitte prüfen Sie {c} {a} und {b}.|Ich möchte {c} über {a} und auch {b} sprechen.|Können Sie {c} {a} prüfen?",
        "heute|diese Woche|vor Freitag|so bald wie möglich|noch einmal|morgen früh",
        "meine Erstattung|das Geld, das Sie mir schulden|meine Rückzahlung|die falsche Abbuchung",
        "mein Paket|die verspätete Lieferung|den Express|meine verlorene Sendung",
        "mein Passwort|die Anmeldung|mein gesperrtes Konto|den Sicherheitscode",
    ),
    "tr": (
        "Lütfen {c} {a} ve {b} için yardım edin.|{c} {a} ve {b} hakkında bir sorum var.|{c} {a} için bakar mısınız?",
        "bugün|bu hafta|cumadan önce|en kısa sürede|bir kez daha|yarın sabah",
        "iadem|bana borçlu olduğunuz para|geri ödemem|yanlış ücret",
        "paketim|geciken teslimat|kurye|kayıp gönderim",
        "şifrem|oturum açma|kilitli hesabım|güvenlik kodu",
    ),
    "zh": (
        "请{c}帮我处理{a}和{b}。|我想{c}问一下{a}还有{b}。|你能{c}查一下{a}吗？",
        "今天|这个星期|星期五之前|尽快|再一次|明天早上",
        "我的退款|你们欠我的钱|我的还款|错误的收费",
        "我的包裹|迟到的快递|快递员|丢失的货物",
        "我的密码|登录|被锁的账户|安全码",
    ),
}
CLASSES = ("refund", "delivery", "account")


def requests(count, seed, language="en", *, accuracy=0.85, **more):
    frames, endings, *things = (part.split("|") for part in PHRASES[language])
    draw, rows = random.Random(seed), []
    for number in range(count):
        label, right = draw.choice(CLASSES), draw.random() < accuracy
        a, b = draw.sample(things[CLASSES.index(label)], 2)
        text = f"{draw.choice(frames).format(a=a, b=b, c=draw.choice(endings))} #{draw.randrange(10_000)}"
        prediction = label if right else draw.choice([name for name in CLASSES if name != label])
        confidence = round(draw.uniform(0.6 if right else 0.4, 0.99), 3)
        row = {"text": text, "label": label, "prediction": prediction, "confidence": confidence}
        rows.append({"id": f"{language}-{seed}-{number}"} | row | more)
    return rows
