"""Terms by the share of technical English passages that hold them.

Written by `python -m benchmarks.common_terms`.
"""

COMMON_TERMS = {
    0.6: """
a about after again against all almost alreadi also although alway am an and ani anoth anyth are
around as at away back be becaus been befor below between both but by can could did do doe each
either els even ever everi everyth few for from get had has have he her here him his how howev i if
in instead into is it just mani may me might more most much must my name never no none not noth now
of off on onc one onli or other our out over own quit rather realli return s same seem sever she
should sinc so some someth still such t than that the their them then there these they this though
through to too under until up upon us use veri was we were what when whenev where whether whi which
while who whole whose will with without would yet you your
""",
    0.3: """
0 1 argument call class creat default error f file first function line list method modul n need
object python r set string type valu
""",
    0.15: """
2 3 add attribut b base byte c cannot case chang charact check close code command contain content
current d data defin directori doesn don e empti end except exist filenam find follow format found g
given handl header ignor implement import includ instanc invalid key like local main make match
messag new non note number open option otherwis pars pass path process provid py rais read remov
result run see self sourc specifi start support test text time tri true tupl user version window
write x
""",
    0.08: """
32 4 5 8 accept access actual allow arg ascii assum author avail avoid binari bit block break buffer
build compat compil complet connect context convert copi copyright decod delet depend dict
dictionari differ dir direct document done element encod entri event exampl execut exit expect
extens fail fals final fix flag form generat global handler http idl index indic info inform initi
input insert instal int interfac internal issu item iter keep keyword last length level librari
licens load long look loop map mean mode modifi multipl next node normal o oper order org origin os
output overrid p packag paramet parent parser part platform point posit possibl prefix print program
rb re refer relat replac repres request requir rfc right script search second select separ sequenc
server simpl singl size skip sort space special specif standard state stop store str stream subclass
sys system take top tree two unix unknown utf valid variabl w want warn way widget work wrap xxx
""",
    0.04: """
10 12 2001 2006 6 64 9 abov abstract action activ addit address agreement altern api appear append
appli applic appropri arbitrari attempt automat backward bad becom begin behavior bin bind bodi
bound bpo bug built builtin button cach callabl callback cancel caus char charset child clean clear
client collect com comment common compar config configur consid consist constant construct
constructor continu contributor control correct correspond count custom date debug def definit
deprec detail determin dialog disabl display distribut distutil doc dot down dure editor effect
email ensur enter entir environ eof equal equival escap etc exact exec explicit express extend extra
field filter fixer float foo forc frame full func futur give go got group h happen help helper html
https id identifi idlelib idletest inc indent inherit init instanti integ interpret io isn itself
join know l later lead least leav left len let lib limit link liter ll locat log m mac made manag
mark max mime miss move namespac necessari negat newlin obj occur offset old pair pattern pep per
perform pickl pipe place posix power present prevent previous probabl produc proper protocol psf
public purpos put q quot rang raw reader real reason receiv recurs regist regular releas remain
report repr represent reserv reset resourc respons root safe save section send setup share shell
show sig similar socket softwar spec split stack statement status stderr stdout strict strip
structur style sub subprocess success suit suppli sure symbol syntax tab tabl tag target tell
temporari termin thing those thread timeout tk token traceback trail trailer turn unicod unless
updat url usag usr util v valueerror various via wait well whitespac width win win32 within won word
wrapper written www xml y yield z zero
""",
    0.02: """
00 02 11 13 14 16 20 2007 2008 7 ab abc abl absolut accord act algorithm alia aliv archiv aren
arglist array ask assert assign associ async asynchron asyncio attr authent auto await bar barri
base64 basic better big blank bool boolean bottom boundari box broken calcul caller care catch
certain children choos chunk cleanup cmd color column combin come comma comparison complex compon
compress comput condit consum contact conveni convers coroutin cover creation cursor cycl darwin
databas deal debugg declar decor del delay deriv describ descript descriptor desir destroy detect
didn digit doubl drop due dummi dump duplic edit editorwindow eg enabl encount enough entiti env exc
exe expand expos ext extern extract factori failur fall fallback fast fd featur feed fetch figur
finish fit font fork foundat free general generic gh gnu good googl grammar guarante hack hash head
high hold home hook host htest ident ie imag immedi impli importerror importlib increment indirect
insid intend interact interrupt invok iso j k kind known kwarg label larg latin legaci less lineno
linux loader lock logic longer lookup lower magic manipul marker maximum mayb member memori menu
meta metadata minim mix msg multiprocess nativ nest notic nt null numer obtain ok omit optim oserror
outsid overridden overwrit owner page param partial particular password pathnam payload permiss pid
plain pleas plus polici pop popen port post potenti pragma pre preced prefer prepar preserv press
printabl prior privat problem prompt properti proxi pyc python3 qualnam queri queue random reach
readabl readi readlin recent recogn recommend record red reduc renam repeat resolv rest restor
retriev round routin rule runtim sampl schedul scheme scroll secur seek seen sel semant sent sep
serial short shouldn shutdown side sign signal signatur simpli small spawn ssl stat stdin step stmt
stuff subsequ subset subtyp suffix suitabl suppress taken task temp term three timestamp titl
tkinter todo togeth tool total transfer transform translat transport travers treat truncat turtl txt
typic u undefin unexpect uniqu unit unittest unsupport uri usual var ve view virtual warsaw wb
writer wrong zip
""",
}
