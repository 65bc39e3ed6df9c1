# Clauses of each kind, written by a language model, with | between them. TITLE, GENRE, PERSON and
# YEARS stand for a name, and PLACE for words such as "the second one".

# Asks for recommendations, and says nothing about which.
open request: >-
  recommend me something | could you suggest a film? | i need something to watch | got any suggestions? |
  what should I watch next? | what's good to watch this evening? | any good films? | suggest a book |
  help me pick a movie | i want a recommendation | give me a few titles | what do you recommend? |
  show me some movies | surprise me | anything is fine | just pick something | whatever you think is good |
  i'm looking for a film for tonight | would you be able to recommend a good one? | may I have some suggestions, please |
  recomend a movie pls | can u sugest a film | movie tips? | recommendations please | a film, please |
  i'd like to see a movie this weekend | what can you suggest? | which films would you recommend to me? |
  do you have a tip for me? | list some good movies | name a film I should see | make me a list |
  give me your top five | what are the best films ever? | what is popular? | what are people watching? |
  what is the greatest movie? | i'm bored, find me a film | i don't know what to watch | I don't know what I want | no idea, you choose |
  what should i read next | looking for a good read | can I have a movie reccomendation | tell me a good movie |
  i want to watch something | please give me a title | do you know any good films? | where is my recommendation? |
  i asked for a recommendation | just give me the name of a film | can you help me find a movie to watch? |
  which movie should we put on? | any ideas? | what would you suggest? | do you have any recommendations for me? |
  i would like some film suggestions from you | hit me with your best pick | movies | find me a film |
  what are some must-watch films? | could I get a list of movies? | give me ten of them | I don't care, anything |
  what movies would you suggest I see? | ask me some questions and then recommend a film | is there a film you can recommend? |
  you haven't recommended anything yet | what's worth watching? | I am hoping you can point me to a good film |
  what series do you recommend? | can you do that for me with a list? | any recs

# Asks for further or other ones.
more: >-
  more | more please | show me more | any others? | what else? | anything else? | something else | another one |
  give me another | next | keep going | different ones please | can I have some other options? | do you have more? |
  what else have you got? | try again | other suggestions? | one more, please | what else is there? | a few more |
  could you suggest a different movie? | i want something different | got anything better? | a longer list please |
  recommend something other than that | are there any more? | can you give me more recommendations | others |
  i need more ideas | show me the next ones | let's try something else | give me some new ones | any alternatives? |
  do you have any other films? | something I haven't seen yet | can you think of another? | more suggestions |
  is that all? | what other movies would you recommend? | i'd like to see some other titles | another movie?

# Says what is wanted or refused.
wish: >-
  GENRE | GENRE movies | a GENRE please | some GENRE films | GENRE and GENRE | GENRE or GENRE | GENRE GENRE | GENRE? | GENRE! |
  I like GENRE | i love GENRE movies | i'm into GENRE and GENRE | I prefer GENRE | I enjoy GENRE, GENRE and GENRE films |
  i'm in the mood for GENRE | something GENRE | maybe GENRE | how about a GENRE? | what about GENRE? | what about some GENRE movies? |
  can you recommend a GENRE movie? | could you give me a good GENRE? | do you have any GENRE films? | any GENRE recommendations? |
  do you know a good GENRE? | what is a good GENRE to watch? | which GENRE should I see? | what are the best GENRE movies? |
  which is the best GENRE film ever made? | top GENRE films | list of GENRE movies | find me a GENRE | give me more GENRE |
  another GENRE movie | i want a GENRE instead | now GENRE | ok then GENRE | actually no something GENRE | no, GENRE | no i want GENRE |
  yes, GENRE | yes I'm after a GENRE | just GENRE | only GENRE | make it GENRE after all | switch to GENRE | GENRE for example |
  I don't like GENRE | no GENRE | no GENRE please | nothing too GENRE | not GENRE | i hate GENRE movies | I can't stand GENRE |
  GENRE is not my thing | anything but GENRE | less GENRE | i'm not into GENRE or GENRE | everything except GENRE | without GENRE |
  I do not want a GENRE film | i'm tired of GENRE | not too long and GENRE | GENRE without GENRE | my favourite genre is GENRE |
  a GENRE with a bit of GENRE | what if I'd rather have GENRE? | is there a GENRE you would recommend? | which GENRE films do you recommend? |
  something YEARS | something from YEARS | a GENRE from YEARS | YEARS | YEARS movies | YEARS ones please | GENRE from YEARS and YEARS |
  do you have anything YEARS? | are there any YEARS films? | a film released YEARS | it has to be from YEARS | nothing YEARS |
  what is the best movie of YEARS? | i like YEARS films | it should be YEARS | can you suggest something YEARS? | not from YEARS |
  PERSON | something with PERSON | a film by PERSON | PERSON movies | I love PERSON | anything starring PERSON? | i'm a fan of PERSON |
  what movies is PERSON in? | which films did PERSON direct? | what has PERSON made? | nothing with PERSON | i can't stand PERSON |
  a GENRE with PERSON | directed by PERSON | PERSON or PERSON | what about PERSON? | my favourite actor is PERSON |
  TITLE | TITLE and TITLE | TITLE, TITLE, TITLE | and TITLE | something like TITLE | movies similar to TITLE | more like TITLE | like TITLE |
  can you recommend films like TITLE? | what should I watch if I liked TITLE? | anything in the style of TITLE or TITLE? |
  best TITLE movies | a list of TITLE films | how about something close to TITLE? | a GENRE such as TITLE | same genre as TITLE |
  more like PLACE | something similar to PLACE | others like that | more like it | more of those | something similar | more like this one |
  any other films of the same kind? | show me similar ones | can you suggest a similar movie? | the same vibe | in the same category |
  something else by the director of TITLE | more from that director | another with the same actor | what else did its director make? |
  with the star of TITLE | the same cinematographer as TITLE | what else is that actor in? | from the same decade as TITLE |
  a movie about sharks | something about time travel | a film set in Japan | I want a story about friendship | a heist movie |
  films about artificial intelligence | do you have anything with dragons? | can you recommend a superhero film? | a true story |
  something uplifting | a feel-good film | i want to cry | something dark and slow | a movie for a first date | something to watch with my kids |
  what's a good film for a twelve year old? | which movie would suit a family evening? | I like movies with a twist | i like pirates |
  I love space and robots | i enjoy films with strong female leads | I don't like vampires | no violence | nothing sad | something short |
  any French films? | what about Korean cinema? | what is the best Spanish film? | a pixar movie | i like studio ghibli | something less mainstream |
  something obscure | award winners | films that critics liked | it should have a happy ending | it needs to take place at sea |
  based on a book | with lots of explosions | christmas | sports | dinosaurs | spies | something weird | maybe one with a clever plot? |
  how about a film on politics? | I'm looking for a story that makes you think | I am 30 and like GENRE | movies with love in the title |
  i want something light after a long day | do you know any films about music? | I'm interested in philosophy | i meant pixar |
  there should be car chases | preferably with a good soundtrack | forget that | start over | any genre is fine

like: >-
  I loved TITLE | i liked TITLE | TITLE was great | I really enjoyed TITLE and TITLE | big fan of TITLE | TITLE is my favourite |
  my favorite film is TITLE | i like TITLE | I just watched TITLE and adored it | TITLE is amazing | I thought TITLE was brilliant |
  i love films such as TITLE | TITLE and TITLE are good picks | TITLE sounds good | I'll go with TITLE | my favourite is TITLE by PERSON |
  loved it | i liked it | I enjoyed that one | that was great | it's one of my favourites | that sounds good | sounds interesting |
  looks fun | that's a great pick | good choice | those look great | i like those | I loved them all | these are good suggestions |
  i liked PLACE | PLACE sounds good | I love PLACE | PLACE was excellent | I'll take PLACE | PLACE looks interesting | PLACE and PLACE were great |
  I'll watch that | i will check it out | I'll give it a try | that's more like it | perfect | exactly what I wanted | now you've got it |
  seen it and loved it | i have seen them and liked them | yes I loved it | oh that one is so good | it was really GENRE, i liked it |
  what a film | I'm going to watch TITLE | that's pretty neat | great recommendations | i'll add them to my list | that one's a classic

dislike: >-
  I hated TITLE | i didn't like TITLE | TITLE was boring | not a fan of TITLE | TITLE is overrated | I don't want to watch TITLE |
  not TITLE | anything but TITLE | TITLE was awful | I couldn't finish TITLE | TITLE got bad reviews | definitely not TITLE | TITLE isn't for me |
  hated it | i didn't like it | I did not enjoy that | that was terrible | not for me | sounds dull | that doesn't sound interesting |
  not those | none of those | I don't like any of these | these aren't my taste | not interested | meh | nah not that one | i'll pass |
  I don't like PLACE | not PLACE | PLACE was bad | i hated PLACE | PLACE looks boring | PLACE isn't my thing | skip PLACE |
  too GENRE | that's too GENRE for me | those are too YEARS | it was too slow | too long | i found it confusing | ugh no | yuck |
  I don't like that kind of film | not my cup of tea | none of them appeal to me | that is not what I want to see | i dont like them |
  I thought it was a waste of time | those look awful | it put me to sleep | not really my style

seen: >-
  seen it | I've seen it | i have already seen that | I've watched all of those | seen them all | already watched it |
  I saw PLACE | i've seen PLACE already | seen PLACE and PLACE | I have seen TITLE | i already watched TITLE | I saw TITLE last week |
  yes I have seen it | I know all of these | i've read that one | I watched both | I have seen every TITLE film | i know that one |
  you already suggested that | i saw it years ago | I've seen most of them

complaint: >-
  that is not a GENRE | that's a GENRE movie | those aren't GENRE | these are all GENRE or GENRE | it isn't GENRE at all |
  that seems more like a GENRE | TITLE is not a GENRE | TITLE is a GENRE, not a GENRE | none of these are GENRE films | i think it's a GENRE |
  PLACE is not a GENRE | that is a GENRE again | this is not really GENRE | that actually is GENRE | sounds like a GENRE film to me |
  those are YEARS | these are all YEARS movies | still YEARS | TITLE is not from YEARS | some of them are YEARS | I think TITLE is YEARS |
  PERSON isn't in those | none of them is by PERSON | PERSON is an actor, not a film | those aren't TITLE films |
  that's not what I asked for | wrong | that is incorrect | no it isn't | you misunderstood me | that's not a real film |
  i don't believe that exists | that's a book | that isn't a movie | this has nothing to do with what I said | you're not listening |
  those don't match | that's not the plot | you didn't answer my question | these are just the usual blockbusters | that's not about space |
  I already told you that | you said that before | that is not true | you left out the title | this isn't helping | they are not similar at all |
  he doesn't die in it | none of them are

"yes": >-
  yes | yeah | yep | sure | yes please | of course | go ahead | ok go on | why not | please do | definitely | yes i think so | absolutely | yup

"no": >-
  no | nope | nah | not really | no way | no thanks | no thank you | neither | I don't think so | not now | noo

noted: >-
  ok | okay | alright | I see | cool | nice | hmm | fine | right | oh | got it | interesting | fair enough | that's true | maybe | wow | great |
  i haven't seen it | no I have not watched it | never heard of it | I don't know any of these | haven't seen them | not yet | i haven't |
  I have not seen TITLE | I'm not familiar with TITLE | never heard of TITLE | i haven't watched PLACE | i've heard of it | really? | are you sure? |
  I agree | good answer | makes sense | me too | PLACE | PLACE and PLACE | only PLACE | i mean PLACE | all of them | I meant TITLE | ok cool | i guess

why: >-
  why? | why that one? | why these? | why did you pick those? | why would you suggest it? | why do you think I'd like it? | how come? |
  why PLACE? | why TITLE? | why should I watch TITLE? | what makes it a good fit for me? | explain your choices | what's the reason? |
  can you tell me why you chose them? | what did you base that on? | why is it good? | what would I enjoy about it? | ok but why |
  how is that related to what I said? | give me your reasons | why are you recommending these films? | why is TITLE worth seeing? |
  could you explain why? | how did you come up with these? | what is so special about PLACE? | why those for me

plot: >-
  what is it about? | what's that about | what are these about? | what is TITLE about? | what's PLACE about? | tell me more |
  tell me more about PLACE | tell me about TITLE | can you tell me more about it? | what happens in it? | what's the story? |
  what is the plot of TITLE? | give me a summary | a short synopsis please | summarise TITLE | describe each of them | more info on PLACE |
  more details please | can you describe PLACE? | what is TITLE? | what film is that? | could you elaborate? | explain it a bit more |
  i'd like to know more about those | what's the premise? | plot? | plot of PLACE | say a few words about each film | what is PLACE? |
  could you give me an overview of both? | what do you know about TITLE? | I need more information than the titles | what's the storyline of that one |
  does it have a happy ending? | where does it take place? | is it set in space? | do any of them have dragons? | is it based on a true story?

cast: >-
  who is in it? | who's in PLACE? | who stars in TITLE? | who are the actors? | what's the cast? | who plays the lead? | who acts in them? |
  is PERSON in it? | does it star PERSON? | any famous actors in that one? | who is the main actress? | cast of TITLE | who was in those films |
  is PERSON in TITLE? | tell me the cast | who is PERSON? | who is she? | which actors are in these?

director: >-
  who directed it? | who is the director? | who made PLACE? | who directed TITLE? | who's the director of TITLE? | who wrote it? |
  who is the author? | director? | is it by PERSON? | did PERSON direct it? | who are the directors of these | i want to know who directed it |
  whose film is that? | tell me the director

genre: >-
  what genre is it? | what kind of film is that? | which genres are these? | is it a GENRE? | is that GENRE? | are those GENRE movies? |
  is TITLE a GENRE? | is PLACE GENRE? | is it very GENRE? | what genre is TITLE? | what type of movies are they? | which of them is GENRE? |
  which one is the most GENRE? | would you call TITLE a GENRE film? | what category does it fall under? | are any of these GENRE? | genre?

year: >-
  when did it come out? | what year is it from? | how old is it? | when was TITLE released? | what year is PLACE? | is it YEARS? |
  which one is the YEARS? | which of these is YEARS? | when were they made? | is TITLE from YEARS? | release date? | are they YEARS?

other question: >-
  is it any good? | is TITLE good? | is TITLE worth watching? | what's its rating? | how are the reviews? | what is the imdb score of TITLE? |
  can you look up their ratings? | how long is it? | where can I stream it? | is it on netflix? | did it win an oscar? | was TITLE a hit? |
  how much money did TITLE make? | is it suitable for children? |
  is there a sequel? | how many TITLE films are there? | is it in English? |
  which one is best? | which of those should I start with? | which would you pick, TITLE or TITLE? | which has the best rating? |
  is PLACE better than PLACE? | are PLACE and PLACE the same film? | is it similar to TITLE? | how does it compare with TITLE? |
  what do you think of TITLE? | is that a real film? | are these movies? | which one? | which movie do you mean? | what's it called? |
  does anyone die in it? | is it violent? | I'd like to know how it was received | is that the remake? | do you mean TITLE?

greeting: >-
  hi | hello | hey | hey there | hi there! | good evening | good morning | hiya | yo | howdy | hello? | hallo | helo | heyy | greetings |
  what's up | sup | hola | hi again | hello, anyone there? | hej

leaving: >-
  bye | goodbye | thanks | thank you | thanks, bye | ok thanks | thx | thank you so much | cheers | see you | good night | that's all |
  have a nice day | thanks for the help | thank you for the suggestions | that's enough, thanks | gotta go | i'm done | great, thank you |
  ty | perfect, thanks a lot | that will do | no that's all I need | appreciate it | talk later | awesome thanks | quit | take care

other: >-
  what? | huh | i don't understand | what do you mean by that? | what are you talking about | that makes no sense | ??? | lol | haha | omg |
  asdf | qwerty uiop | jkl | test | xx | 123 | sdfg hjkl | how are you doing? | who are you? | are you a bot? | what can you do? | how do you work? |
  where does your data come from? | what's your favourite movie? | do you like films? | have you seen it? | have you ever watched TITLE? |
  what kind of movies do you enjoy? | what about you? | do you speak German? | what's the weather like? | what time is it? | tell me a joke |
  write me a poem | how do I cook rice? | what is the capital of France? | what is two plus two | you're useless | you are stupid | shut up | screw you |
  you're GENRE | you are bad at this | i'm tired today | I am feeling great | my name is Sam | sorry | wait | bro | oh my god | seriously |
  this is annoying | what is happening | are you still there? | finish your sentence | help | wie geht es dir? | parlez-vous français? | ¿qué tal? |
  say something | I can wait | good for you | what model are you?
