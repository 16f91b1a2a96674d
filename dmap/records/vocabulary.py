"""The words of police records, as regular expressions on whole upper-case words. `~` stands for any further letters.

`wording` first writes each word in its standard way, so the rules need name only that one.
"""

SPELLINGS = {
    "AGGRAVATED": r"AGG?|AGG?RA?V\w*|AGGR",
    "ASSAULT": r"ASS?A?U?LTS?|ASSAU\w*|ASSL",
    "BATTERY": r"BATT|BATTER\w*|BTRY",
    "BURGLARY": r"BURG|BURGL\w*|BRGL\w*|HOUSEBREAKING",
    "ROBBERY": r"ROBB?|ROBBER\w*|RBRY",
    "THEFT": r"THEFTS?|THEF|THFT|LARC|LARCEN\w*|STEALING|STLG",
    "VEHICLE": r"VEHS?|VEHIC?|VEHICLE?S?|AUTOS?|AUTOMOBILES?|CARS?|MV|TRUCKS?|MOTORCYCLES?|MOTORVEHICLE",
    "MOTOR": r"MTR",
    "FROM": r"FRM|FR",
    "WEAPON": r"WPNS?|WEAP\w*|WEPN?|WEAPN",
    "GUN": r"GUNS|FIREARMS?|HANDGUNS?|PISTOLS?|RIFLES?|SHOTGUNS?|FRARM",
    "DOMESTIC": r"DV|DOM|DOMES\w*|IPV",
    "JUVENILE": r"JUVS?|JUVE\w*|JUVI\w*|JV|JUVNL",
    "CHILD": r"CHILD\w*|CHI?LD?|CHLDRN|KIDS?|INFANTS?|BABY|BABIES|TODDLERS?|NEWBORN|CHD",
    "PERSON": r"SUBJ\w*|SUBS?|PERS|PERSO?NS?|PRSN|PEOPLE|MAN|WOMAN|MALE|FEMALE",
    "TROUBLE": r"TRBL?|TROUBL\w*",
    "SUSPICIOUS": r"SUSP|SUS|SUSPIC\w*",
    "CRASH": r"ACC|ACCD|ACCID\w*|COLLISIONS?|CRASHES|MVA|MVC|WRECK|RTC",
    "CHECK": r"CHK|CK|CHECKS|CHCK",
    "PROPERTY": r"PROP?|PRPRTY|PROPERT\w*",
    "VIOLATION": r"VIOL?S?|VIOLAT\w*",
    "DISTURBANCE": r"DISTURB\w*|DSTRB|DIST|DISTB|DISTRB",
    "TRAFFIC": r"TRAF|TRAFF|TRFC|TFC",
    "WARRANT": r"WARRANTS|WRRNT|WRNT|WARR",
    "SCHOOL": r"SCHL|SCH",
    "MEETING": r"MTNG|MTG",
    "STOLEN": r"STLN",
    "POSSESSION": r"POSS|POSSESS\w*",
    "INJURY": r"INJ|INJUR\w*",
    "DAMAGE": r"DAM|DMG|DAMAG\w*",
    "OFFENCE": r"OFFEN[CS]ES?|OFFNSE",
}

# Phrases that hold a word for a child but are about none.
NOT_ABOUT_A_CHILD = (
    r"\bMINOR(?= (INJURY|DAMAGE|CRASH|TRAFFIC|VEHICLE|MOTOR|DISTURBANCE|OFFENCE|VIOLATION|HIT|THEFT|INCIDENT)\b)"
    r"|(?<=^CRASH )MINOR\b|(?<=^TRAFFIC CRASH )MINOR\b|(?<=^VEHICLE CRASH )MINOR\b|\bCHILD (?=SEAT|RESTRAINT)"
)
_SEXUAL_ASSAULT = (
    r"RAPE[SD]?|RAPIST|SODOM~|FONDL~|MOLEST~|CSC|IDSI|ORAL COP~|PENETRAT~|INDECENT (?:ASSAULT|LIBERT~|CONTACT)"
    r"|SEX~ (?:\w+ )?(?:ASSAULT|BATTERY|ABUSE?|CONTACT|CONDUCT|IMPOSITION|TOUCH~|INTERFER~)|ASSAULT (?:\w+ )?SEX~"
    r"|FORCIBLE TOUCH~|GROP(?:E|ING)|CARNAL|SEXASS~|DEV~ SEX~|VIOLACION"
)
_SEX_CRIME = (
    rf"{_SEXUAL_ASSAULT}|SEX~|SX|INCEST~|LEWD~|LASCIV~|INDEC~|IND EXP~|EXPOS(?:ER|ING)|FLASHER"
    r"|(?<!CHEMICAL )EXPOSURE"
    r"|PEEP~|VOYEUR~|PORN~|OBSCEN~|CSAM|MASTURBAT~|INTERCOURSE|DEVIA(?:TE|NT)|BUGGERY|B[EA]+STIALITY|MORALS?|SANE|PREA"
    r"|INTIMATE (?:IMAGE|PHOTO)~|UPSKIRT~|GROOMING|ENTIC~|LUR(?:E|ING)|NUDE|NUDITY"
    r"|CRIME AGAINST NATURE|MEGANS?|FAIL~ TO REG~(?! (?:\w+ )?VEHICLE)"
)
_TRAFFICKING = r"(?:HUMAN|SEX|LABOU?R|CHILD) TRAFFIC~|TRAFFICKING (?:IN |OF )?PERSON|SERVITUDE|MODERN SLAVERY"
_JUVENILE = (
    r"JUVENILE|CHILD|MINORS?|YOUTHS?|TEEN~|TRUAN~|RUN ?AWAYS?|CURFEW|DELINQ~|INCORRIG~|UNGOVERN~|UNDER ?AGE~"
    r"|UNDE?R 1[0-8](?! \d|\d)|1[0-7] (?:\w+ )?(?:AND|OR) (?:UNDE?R|YOUNGER)|CPS|DCFS|DCF|AMBER|STUDENTS?|PUPILS?|SIDS"
    r"|CUSTODIAL|CUSTODY (?:DISPUTE|INTERFER~|VIOLATION|EXCHANGE|ISSUE)|INTERFER~ (?:W |WITH )?CUSTODY|MENOR(?:ES)?"
    r"|PARENTAL|FAMILY OFFENCE|OFFENCE AGAINST (?:THE )?FAMILY"
)
SENSITIVE = rf"{_SEX_CRIME}|{_TRAFFICKING}|{_JUVENILE}"
A_WORD = r"(?=[A-Z]*[AEIOUY])[A-Z]{4,}"
FILLER = (
    r"CODE|SIGNAL|TYPE|CLASS|NIBRS|SECTION|STATUTE|PENAL|FELONY|MISD~|ATTEMPT~|REPORT~|PROGRESS|JUST|OCCUR~|COLD|PRIOR~"
    r"|INFO~|OTHER|CALL|OFFENCE|VIOLATION|INVESTIGATION|FOLLOW ?UP|VICTIM|SUSPECT|POSSIBLE|DEGREE|PERSON|UNKNOWN"
)
DOMESTIC = r"(?<!NON )DOMESTIC|SPOUS~|INTIMATE PARTNER|COHAB~|FAMILY (?:TROUBLE|VIOL~|FIGHT|DISTURBANCE|DISPUTE)|FV"
ARMED = r"GUN|WEAPON|ARMED|KNIFE|KNIVES|CUT|CUTTING|STAB|STABB~|SHOOT~|SHOTS?|GUNPOINT|GUNSHOTS?|A?[AW]DW|BRANDISH~"
UNARMED = r"(?:NO|WITHOUT|W O|NON|NOT) (?:WEAPON|ARMED)|NO GUN$|PERSONAL WEAPON|STRONG ARMED|WIRES?"

_DRUGS = (
    r"DRUGS?|NARC~|MARIJ~|CANNABIS|COCAI~|CRACK|HEROIN|FENTANYL|METH|METHAMPH~|AMPHETAM~|OPIATES?|PARAPH~|CDS"
    r"|(?:CONTROLLED|CONT|CNTL|CNTRL|CTRL) (?:SUBST~|PERSON)"  # SUB is read as a subject
)
_TO_A_VEHICLE = r"(?:FROM|F|OUT OF|IN|INTO) (?:AN? )?(?:MOTOR )?VEHICLE"

# These settle it wherever they stand; the first rule that fits wins.
DECISIVE = (
    ("Alarm", r"ALARMS?|ALRM|ALM|BURGLARY (?:AUD|AUDIBLE|SILENT)"),
    ("Human trafficking", _TRAFFICKING),
    ("Homicide", r"^(?!.*\b(?:ATT|ATTEMPT~|THREAT~)\b).*\b(?:HOMI|HOMICID~|MURDER~|MANSL~)"),
    ("Unspecified assault", r"VIOLENCE AND SEX~"),
    ("Sexual assault", _SEXUAL_ASSAULT),
    ("Prostitution", r"PROSTITUT~|PIMP~|PANDERING|COMMERCIALI[SZ]ED VICE"),
    ("Impaired driving", r"DUII?|DWI|OWI|OUI|OVI|DWAI|(?:DRUNK|DRINK|IMPAIRED|INTOX~) (?:\w+ )?(?:DRIV~|OPERAT~)"),
    ("Impaired driving", r"(?:DRI?V~|OPERAT~) (?:\w+ ){0,2}(?:INFLU~|INTOX~|IMPAIRED)"),
    ("Robbery", r"ROBBERY|CAR ?JACK~|VEHICLE JACK~|HIJACK~|HOLD ?UP|MUGG~"),
    ("Fraud", r"(?:IDENTI~|ID) THEFT|THEFT OF IDENTITY|THEFT BY DECE~"),
    ("Medical", r"DEAD ON|OVERDOSE|SUICID~"),
    ("Traffic crash", r"HIT (?:AND |N )?RUN|LEAV~ (?:THE )?SCENE"),
    ("Other", r"BURGLARY~ (?:S )?TOOLS?"),
    ("Lost and found", r"(?:LOST|FOUND|ABAND~) (?:STOLEN )?PROPERTY|RECOVERED PROPERTY|FOUND EVIDENCE|ABAND LOST"),
)

# Wording names the offence first and its circumstances after, so the earliest match wins, then the first rule.
LEADING = (
    ("Other sex crime", _SEX_CRIME.replace("OBSCEN~", "OBSCEN~(?! .*(?:CALL|PHONE))")),
    ("Aggravated assault", r"A?[AW]DW|MURDER~|HOMICID~|STABB~|CUTTING|MAYHEM|WOUNDING|GBH|STRANG[LU]~|MAIM~"),
    ("Aggravated assault", r"SHOOTING(?! (?:AT|INTO))|(?:PERSON|OFFICER) (?:SHOT|STABBED)|ACTIVE SHOOTER"),
    ("Unspecified assault", r"ASSAULT|BATTERY|A (?:AND )?B|DOMESTIC (?:VIOLENCE|ABUSE)$|CORPORAL INJURY"),
    ("Unspecified assault", r"ELDER ABUSE|(?:OFFENCE|CRIMES?) AGAINST (?:A |THE )?PERSON|VIOLENT CRIME"),
    ("Kidnapping", r"KIDNAP~|ABDUCT~|HOSTAGE~|FALSE IMPRIS~|(?:UNLAWFUL|FELONIOUS) (?:RESTRAINT|IMPRIS~|CONFINE~)"),
    (
        "Theft from vehicle",
        r"LOCKED VEHICLE|VEHICLE (?:PROWL~|BREAK~|BURGLARY|B E|ENTRY|LARCENY|PARTS|CRIME)|BMV|TFMV|TFA",
    ),
    ("Theft from vehicle", r"CATALYTIC|(?:ENTRY|ENTERING) (?:TO |INTO |AN? )?(?:MOTOR )?VEHICLE"),
    (
        "Motor vehicle theft",
        r"VEHICLE THEFT(?! FROM)|STOLEN (?:MOTOR )?VEHICLE|VEHICLE (?:ATTEMPT~ )?STOLEN|UUMV|UUV|GTA|MVT",
    ),
    (
        "Motor vehicle theft",
        r"JOY ?RID~|TAK~ (?:MOTOR )?VEHICLE|UNAUTH~ USE (?:\w+ ){0,3}VEHICLE|OPERAT~ (?:\w+ ){1,4}CONSENT",
    ),
    ("Stolen property", r"STOLEN (?:PROPERTY|GOODS)|RECEIV~ STOLEN|PROPERTY OBC|FENCING"),
    (
        "Stolen property",
        r"RECOVER~ (?:STOLEN )?(?:MOTOR )?VEHICLE|VEHICLE RECOVER~",
    ),
    ("Burglary", r"BURGLARY|BREAK~ (?:AND |N )?(?:ENTER~|INS?)|B (?:AND )?E|BNE|HOME INVASION|^ENTRY|FORCED ENTRY"),
    ("Theft", r"THEFT|SHOP ?LIFT~|PICK ?POCKET~|POCKET PICK~|PURSE ?SNATCH~|STOLEN|COIN OP~|(?:GAS )?DRIVE OFF"),
    ("Arson", r"ARSON|RECKLESS BURN~"),
    ("Vandalism", r"VANDAL~|GRAFF?IT~|MISCHIEF|CRIM~ MISC?H?|DE?STRU?C~|DAMAGE|DEFAC~|VEHICLE TAMPER~"),
    (
        "Fraud",
        r"(?:DE)?FRAUD~|FORG(?:E|ED|ERY|ING)|COUNTERFEIT~|EMBEZZ~|DECEI~|DECEPT~|SWINDL~|SCAMS?|BUNCO|FRD|EXTORT~",
    ),
    (
        "Fraud",
        r"BLACKMAIL|BRIBE~|(?:BAD|WORTHLESS|FICTI~) CHECK|FALSE (?:PRETEN~|PERSON~)|IMPERSONAT~|ALTERED CURRENCY",
    ),
    ("Fraud", r"(?:CREDIT|DEBIT|ACCESS) (?:CARDS?|DEVICE)|MONEY LAUNDER~|HACKING"),
    ("Fraud", r"(?:INTERNET|COMPUTER|CYBER) ?(?:CRIMES?|TRESS?PASS?|ACCESS)"),
    ("Drugs", _DRUGS),
    (
        "Shots fired",
        r"SHOTS?|SHOT ?SPOT~|GUN ?(?:SHOTS?|FIRE)|SHOOT~|(?:DISCH~|RECK~ USE) (?:\w+ ){0,2}(?:GUN|WEAPON|W)",
    ),
    ("Weapon violation", r"WEAPON|GUN|CCW|BRANDISH~|KNIFE|EXPLOSIVES?|AMMUNITION|ARMED PERSON|PERSON ARMED"),
    (
        "Threats and harassment",
        r"THREAT~|HARR?ASS?~|HARR?ASS?MENT|INTIM|INTIMIDAT~|STALK~|MENAC~|TERRORI~|ANNOY~|BULLY~",
    ),
    ("Warrants and court orders", r"(?:REST~|PROT~|COURT|CONTACT) ORD~|ORDERS? OF PROT~|CONTEMPT|BAIL|FUGITIVE|WANTED"),
    ("Investigation", r"(?:SEARCH|SRCH) WARRANT"),
    ("Warrants and court orders", r"WARRANT|PROBATION|PAROL~|FAIL~ TO (?:APPEAR|COMPLY)|FTA"),
    (
        "Obstruction",
        r"OBSTRUCT~(?! .*(?:TRAFFIC|ROAD|LANE|HIGHWAY))|RESIST~|INTERFER~|PERJURY|ESCAPE~|FALSE (?:\w+ )?REPORT~|EVAD~",
    ),
    ("Obstruction", r"HINDER~|FALSE (?:RPT|INFO~|STATEMENT)|TAMPER~ (?:\w+ ){0,3}(?:EVIDENCE|WITNESS)|FLIGHT TO AVOID"),
    ("Traffic crash", r"CRASH"),
    ("Gambling", r"GAMBL~|BETTING|WAGER~|BOOKMAK~"),
    ("Trespass", r"TRESS?PASS?~|SQUATT~"),
    ("Alcohol", r"LIQUOR|LIQ|ALCOHOL~|DRUNK~|INTOX~|OPEN CONTAINER|(?:TAVERN|BAR) VIOLATION|DRINKING"),
    ("Noise", r"NOISE|NOISY|LOUD|FIREWORKS?"),
    (
        "Domestic dispute",
        r"FAMILY (?:TROUBLE|VIOL~|FIGHT|DISTURBANCE|DISPUTE)|DOMESTIC (?:DISTURBANCE|DISPUTE|TROUBLE)",
    ),
    (
        "Disturbance",
        r"DISTURBANCE|DISORDER~|FIGHT~|AFFRAY|RIOT~|ANTI ?SOCIAL|LOITER~|VAGRAN~|PANHANDL~|BEGGING|PEACE(?! OFF)",
    ),
    ("Missing person", r"MISSING(?! PROPERTY)"),
    ("Animal", r"ANIMALS?|DOGS?|CATS?|LIVESTOCK|WILDLIFE"),
    ("Suspicious activity", r"SUSPICIOUS|PROWL~"),
)

# A broad category's narrower kinds; the first rule that fits wins.
NARROWER = {
    "Unspecified assault": (
        ("Simple assault", r"SIMPLE|COMMON|NON AGGRAVATED"),
        (
            "Aggravated assault",
            rf"AGGRAVATED|FEL|FELON~|DEADLY|SERIOUS|GRIEVOUS|GBI|STRANG~|(?<!NO )(?<!WITHOUT )(?:{ARMED})",
        ),
        ("Simple assault", r"MISD~|NO INJURY|NO WEAPON|OTHER ASSAULT"),
    ),
    "Burglary": (("Theft from vehicle", r"VEHICLE"),),
    "Theft": (
        ("Theft", r"(?:NON|NOT|EXCE?PT|EXCL~|OTHER THAN) (?:MOTOR )?VEHICLE"),
        ("Theft from vehicle", rf"{_TO_A_VEHICLE}|BMV|PARTS|ACCESS?|ACCESSOR~|PLATES?|CATALYTIC"),
        ("Motor vehicle theft", r"VEHICLE"),
        ("Fraud", r"FRAUD"),
    ),
    "Vandalism": (("Traffic crash", r"CRASH"),),
    "Weapon violation": (("Shots fired", r"DISCH~|FIRED"), ("Theft", r"THEFT")),
    "Disturbance": (("Domestic dispute", DOMESTIC), ("Noise", r"NOISE|LOUD")),
    "Animal": (("Traffic crash", r"CRASH"),),
}

# What officers log of their own work. Read only in calls that name no offence; the first rule that fits wins.
DUTIES = (
    ("Welfare check", r"WELFARE|WELL ?BEING|WELLNESS"),
    ("Traffic stop", r"(?:TRAFFIC|VEHICLE|BOAT|T) (?:STOP|PURSUIT)|TS|RADAR|LASER|LIDAR|(?:TRAFFIC|SPEED) ENFORCE~"),
    ("Person stop", r"STOP(?! SIGN| LIGHT)|FIELD (?:INTERVIEW|CONTACT)|FI|FOOT PURSUIT"),
    (
        "Administrative",
        r"ADMI?N~|CONVEY~|TRANSPORT~|PRISONER~|BOOKING|HOSPITAL GUARD|(?<!GAS )(?<!BUS )STATION(?! CHECK)",
    ),
    ("Administrative", r"OUT OF SERVICE|COURT|TRAINING|ACADEMY|ROLL CALL|BRIEFING|MEAL|LUNCH"),
    (
        "Administrative",
        r"^REPORTS$|REPORT (?:WRIT~|TO)|PAPERWORK|MAINT~|(?:RE)?FUEL~|VEHICLE (?:WASH|CHANGE)|MAIL RUN|ERRAND",
    ),
    ("Administrative", r"ASSIGN~|TEST|OFF DUTY|^BREAK|PICK ?UP PARTNER|SUBPOENA|PAPER SERVICE|^DETAIL|SPECIAL DETAIL"),
    (
        "Patrol",
        r"PATROL~|(?<!911 )(?<= )CHECK|WALK~(?! IN| AWAY| UP)|FOOT BEAT|MONITORING|PERIMETER",
    ),
    ("Patrol", r"COMMUNITY|MEETING|PRESENTAT~"),
    (
        "Patrol",
        r"(?:CITIZEN|BUSINESS) CONTACT|HOME VISIT|OUTREACH|DIRECTED|PROACTIVE|TRAFFIC CONTROL|SCHOOL (?:VISIT|CROSS~)",
    ),
    ("Investigation", r"FOLLOW ?UP|INVESTIGAT~|SURVEILL~|STAKE ?OUT|CANVASS?"),
)
BY_OFFICER = (
    r"(?:SELF|OFFICER) INIT~|ON ?VIEW|PURSUIT|WARRANT SERV~|(?:SERV~|SEARCH|SRCH) WARRANT|^PROBATION PAROLE$|FOLLOW ?UP"
    r"|SURVEILL~|STAKE ?OUT|CANVASS?"
)

# Words that decide only when nothing else does; the first rule that fits wins.
WEAK = (
    ("Juvenile case", _JUVENILE),
    ("Other", r"ALL OTHER~"),
    ("Domestic dispute", rf"{DOMESTIC}|FAMILY"),
    ("Welfare check", r"WELFARE|WELL ?BEING|WELLNESS|MENTAL~|EDP|CRISIS|PSYCH~|DANGER (?:TO )?SELF|EMOTIONAL~"),
    ("Medical", r"MED|MEDIC|MEDICAL|SICK|INJURY|AMBULANCE|EMS|PERSON DOWN|UNCONSC~|DEATH|DEAD|DOA|DECEASED|CASUALTY"),
    ("Parking", r"PARKING|PARKED|TOW|TOWED|IMPOUND~|ABAND~ (?:MOTOR )?VEHICLE|DRIVEWAY|REPO|REPOSSESS~"),
    ("Traffic", r"TRAFFIC|VEHICLE|DRIV~|SPEED~|MOTORIST|ROAD|RACING|PURSUIT|FLEEING|YIELD|HIGHWAYS?|FREEWAY|BLOCKAGE"),
    ("Fire or hazard", r"FIRE|SMOKE|HAZ~|LEAK|WIRES?|FLOOD~|EXPLOSION|BOMB|WATER MAIN|HYDRANT|SPILL|TREE DOWN|TORNADO"),
    ("Disturbance", r"TROUBLE|DISPUTE|ARGUMENT|UNWANTED|NUISANCES?|PUB~ ORD~|DEMONSTRAT~|PROTEST|SOLICIT~|NEIGHBOU?R~"),
    ("Lost and found", r"LOST|FOUND|PROPERTY PICK ?UP"),
    ("Assistance", r"ASSIST~|ASST|BACK ?UP|MEET|ESCORT|LOCK ?OUT|NOTIF~|INFO~|911|HANG ?UP|CALL|QUESTION|CIVIL|RESCUE"),
    ("Other", r"OTHER|MISC~"),
)

# The offence codes of the FBI's National Incident-Based Reporting System.
NIBRS = {
    code: category
    for category, codes in {
        "Homicide": "09A 09B 09C",
        "Kidnapping": "100",
        "Sexual assault": "11A 11B 11C 11D",
        "Other sex crime": "36A 36B 360 370 90H",
        "Human trafficking": "64A 64B",
        "Robbery": "120",
        "Aggravated assault": "13A",
        "Simple assault": "13B",
        "Threats and harassment": "13C",
        "Arson": "200",
        "Burglary": "220",
        "Theft": "23A 23B 23C 23D 23E 23H",
        "Theft from vehicle": "23F 23G",
        "Motor vehicle theft": "240",
        "Fraud": "210 250 26A 26B 26C 26D 26E 26F 26G 26H 270 510 90A",
        "Stolen property": "280",
        "Vandalism": "290",
        "Drugs": "35A 35B",
        "Gambling": "39A 39B 39C 39D",
        "Prostitution": "40A 40B 40C",
        "Weapon violation": "520 521 522 526",
        "Animal": "720",
        "Disturbance": "90B 90C",
        "Impaired driving": "90D",
        "Alcohol": "90E 90G",
        "Juvenile case": "90F 90I",
        "Trespass": "90J",
        "Other": "90Z",
    }.items()
    for code in codes.split()
}
